import pytest

from compactview.analysis.secrets import MASK
from compactview.store.derive import pending
from compactview.store.models import Compaction, Entry, Finding, Project, Statement
from compactview.store.purge import erasing, retention
from compactview.store.purge.deleting import delete_project
from compactview.store.purge.purging import purge_message
from tests.builders import Client, archive, log, store

pytestmark = pytest.mark.django_db

RULE = "Never ship an order to Marzipanstrasse."


def summarised_twice(turn=RULE):
    client = Client()
    client.turn(turn)
    for summary in (turn, "The work on the cart goes on."):
        client.turn("ok")
        client.swap(client.compact(summary=summary))
    client.turn("yes")
    return client


def test_each_compaction_has_its_statements_and_their_counts():
    store(summarised_twice().records)
    first, second = Compaction.objects.order_by("number")
    assert list(Statement.objects.order_by("compaction__number").values_list("text", "fate", "dropped_at")) == [
        (RULE, "quoted", None),
        (RULE, "missing", second.pk),
    ]
    assert (first.statements_quoted, first.statements_missing, first.statements_method) == (1, 0, "words")
    assert (second.statements_missing, second.statements_dropped) == (1, 1)


def test_check_and_report_list_the_same_statements(command, fake_model):
    path = command.write("a.jsonl", log(summarised_twice().records).decode())
    command("import", path)
    checked = command.json("check", path, "--statements")["conversations"][0]["compactions"]
    stored = command.json("report", "--statements")["conversations"][0]["compactions"]
    for compaction in (*checked, *stored):
        assert compaction["statements"][0].pop("file").endswith("a.jsonl")
    assert checked == stored
    assert (stored[1]["statements_method"], stored[1]["statements"][0]["line"]) == ("meaning", 1)
    assert "statements" not in command.json("report")["conversations"][0]["compactions"][0]
    assert f"a.jsonl:1: missing: {RULE}" in command("report", "--statements").stdout


def test_the_model_waits_until_the_other_results_are_stored(fake_model):
    client, analyst = summarised_twice(), pending.Analyst(keep_live=True)
    archive(client.records)
    analyst.work()
    assert list(Compaction.objects.values_list("statements_method", "statements_missing")) == [("pending", None)] * 2
    assert fake_model.queries == []

    analyst.work()
    assert (Statement.objects.count(), Finding.objects.get().code) == (2, "lost-instruction")
    assert not analyst.work()

    # A further call does not take the finding away again, even in a process that has just started.
    archive([client.turn()])
    pending.Analyst().work()
    assert (Statement.objects.count(), Finding.objects.get().code) == (2, "lost-instruction")


def test_a_secret_is_masked():
    store(summarised_twice("Always log in with postgres://shop:hunter2hunter2@db/shop first.").records)
    for text, closest in Statement.objects.values_list("text", "closest"):
        assert MASK in text
        assert "hunter2" not in text + closest


def expire(project):
    Project.objects.update(retention_days=1)
    retention.apply_everywhere()


def purge_both_copies(project):
    for position in (Compaction.objects.get(number=1).block, 1):
        purge_message(Entry.objects.get(position=position))


@pytest.mark.parametrize(
    "remove", [expire, purge_both_copies, delete_project, lambda project: erasing.erase(project, "Marzipanstrasse", "")]
)
def test_removed_text_leaves_no_statement_behind(remove):
    store(summarised_twice().records)
    assert "Marzipanstrasse" in str(list(Statement.objects.values()))
    remove(Project.objects.get())
    assert "arzipan" not in str(list(Statement.objects.values()))
