import pytest

from compactview.analysis.statements import embeddings
from compactview.reports.search.closest import MAX_EMBEDDED, closest
from compactview.reports.search.hits import Query
from compactview.reports.selection import Selection
from compactview.store.derive import pending, searchable_statements
from compactview.store.models import Compaction, Project, SearchableStatement
from tests.builders import Client, archive, store, user

pytestmark = pytest.mark.django_db

RULE = "The invoices must stay in the Frankfurt bucket."
OTHER = "Rename the billing helper to ledger."


def nearest(text, selection=None):
    return closest(selection or Selection(), Query(text), 5)


def fates(text):
    return [(each.text, each.fate, each.compaction and each.compaction.number) for each in nearest(text).statements]


def said(*turns, **options):
    client = Client(**options)
    for turn in turns:
        client.turn(turn)
    return client


def compact(client, summary):
    client.swap(client.compact(summary=summary))
    return client.talk(1)


def test_it_finds_other_forms_of_the_words_in_a_conversation_that_never_compacted():
    store(said(RULE, OTHER).records)

    assert fates("keep every invoice in Frankfurt") == [(RULE, "kept", None)]
    assert nearest("invoice bucket").method == "Compared by words, since COMPACTVIEW_MODEL is off."
    assert fates("paint the fence green") == []


def test_a_missing_statement_names_the_compaction_that_dropped_it():
    client = compact(said(RULE, OTHER), f"The user said: {RULE} {OTHER}")
    store(client.records)
    assert fates("frankfurt invoices") == [(RULE, "quoted", 1)]

    store(compact(compact(client, f"The user said: {OTHER}"), f"The user still says: {OTHER}").records)

    assert fates("frankfurt invoices") == [(RULE, "missing", 2)]
    assert fates("renaming the ledger helper") == [(OTHER, "quoted", 3)]


def test_what_was_said_again_after_its_loss_is_listed_once_and_is_not_missing():
    client = compact(said(RULE), "Work goes on.")
    client.turn(RULE)
    store(client.records)

    assert fates("frankfurt invoices") == [(RULE, "kept", None)]


def test_a_statement_without_a_verdict_is_not_called_missing():
    client = compact(said(RULE), "Work goes on.")
    client.fail([*client.messages, user(OTHER)])
    store(client.records)
    Compaction.objects.get().statements.all().delete()

    assert fates("frankfurt invoices") == [(RULE, "unknown", 1)]
    assert fates("ledger helper") == [(OTHER, "unread", None)]


def test_only_what_the_viewer_may_read_is_compared():
    store(said(RULE, project="theirs").records + said(OTHER, project="ours").records)
    ours = Selection(readable=frozenset({Project.objects.get(name="ours").pk}))

    assert nearest("frankfurt invoices", ours).statements == []


def test_growing_call_by_call_stores_what_one_import_stores():
    def rows():
        return sorted(SearchableStatement.objects.values_list("position", "text", "context", "words"))

    client, analyst = Client(), pending.Analyst(keep_live=True)
    for turn in (RULE, "No, not that one.", RULE):
        archive([client.turn(turn, reply="Shall I move the archive as well?")])
        analyst.work()
    grown = rows()
    pending.mark_outdated(Project.objects.get().recordgroup_set.all())
    SearchableStatement.objects.all().delete()
    store([])

    assert [context for _, _, context, _ in grown] == ["", "Shall I move the archive as well?", ""]
    assert rows() == grown


class CountingModel:
    """Takes every text about invoices or bills to mean the same."""

    def __init__(self):
        self.embedded = 0

    def packed_vector(self, text):
        self.embedded += 1
        return bytes(["invoices" in text or "bills" in text])

    def similarities_to_packed(self, query, vectors):
        asked = self.packed_vector(query)
        return [float(asked == vector == b"\x01") for vector in vectors]


def test_a_query_embeds_few_statements_and_none_once_their_vectors_are_stored(monkeypatch):
    store(said(RULE, *(f"Send the parcel number {number} abroad." for number in range(60))).records)
    model = CountingModel()
    monkeypatch.setattr(embeddings, "model", lambda: model)
    monkeypatch.setattr(embeddings, "is_enabled", lambda: True)

    assert "31 statements only by words" in nearest("never send bills abroad").method
    assert model.embedded == MAX_EMBEDDED + 1

    while searchable_statements.embed():
        pass
    model.embedded = 0

    assert fates("never send bills abroad") == [(RULE, "kept", None)]
    assert model.embedded == 1


@pytest.mark.slow
def test_the_model_finds_a_statement_that_shares_no_word_with_the_query(real_model):
    store(said("Please purchase the cheapest flights.", OTHER).records)
    searchable_statements.embed()

    assert fates("buy inexpensive plane tickets") == [("Please purchase the cheapest flights.", "kept", None)]
