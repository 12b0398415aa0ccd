import html
import io
import threading
from datetime import timedelta

import pytest
from django.core.cache import cache
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from compactview.analysis.compactions.api_errors import ERROR_CODES
from compactview.analysis.compactions.stop_reasons import STOP_REASONS
from compactview.jobs import trials as running
from compactview.repair.trials.api import KEY_VARIABLE, URL_VARIABLE
from compactview.reports import json_report
from compactview.sources.exports import annotations, export
from compactview.store.annotations import trials
from compactview.store.annotations.annotations import exported
from compactview.store.archive import exporting
from compactview.store.derive import pending
from compactview.store.ingest.importing import Importer
from compactview.store.models import Compaction, Conversation, ImportedFile, Project, RecordGroup, Trial
from compactview.store.purge import deleting
from tests.builders import Client, store
from tests.fake_api import MODEL, Reply
from tests.web.pages import compacted

# A trial ends in a thread, which has its own connection.
pytestmark = pytest.mark.django_db(transaction=True)

KEY = "dummy-key-for-trials"
RULE = "Never run migrations against orders-prod."
CHOICES = {"model": MODEL, "max_tokens": 2000, "cut": 6, "instructions": "Keep the rules.\r\nCall no tool."}


@pytest.fixture
def api(fake_api, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    monkeypatch.setenv(URL_VARIABLE, fake_api.url)
    cache.clear()
    yield fake_api
    wait()


@pytest.fixture
def form():
    """The address of the form for a compaction that lost a rule."""
    store(compacted(RULE).records)
    return f"{Compaction.objects.get().get_absolute_url()}trials/"


def wait():
    for thread in threading.enumerate():
        if thread.name == "trial":
            thread.join(30)


def agreed(client, form, **choices):
    """What the Send button posts after a preview."""
    preview = client.post(form, CHOICES | choices).context["preview"]
    return CHOICES | choices | {"send": "", "previewed": preview["fingerprint"], "nonce": preview["nonce"]}


def run(client, form, **choices):
    address = client.post(form, agreed(client, form, **choices)).url
    wait()
    return client.get(address)


def sent(api):
    return [request.body for request in api.requests if request.method == "POST"]


def verdicts(page):
    return [(row.wording, row.old.fate, row.new.fate) for row in page.context["comparison"].rows if row.wording == RULE]


def test_without_a_key_the_page_says_how_to_set_one(client, form):
    assert f"{KEY_VARIABLE}=" in client.get(form).text
    assert client.post(form, CHOICES | {"send": ""}).status_code == 200
    assert not Trial.objects.exists()


def test_only_the_form_asks_for_the_models_and_only_once(client, api, form):
    for address in (form.removesuffix("trials/"), form.replace("trials", "instructions"), "/costs/trials/"):
        assert client.get(address).status_code == 200
    assert f'hx-get="{form}models/' in client.get(form).text
    assert api.requests == []
    offered = client.get(f"{form}models/?model=claude-haiku-4-5").text
    assert (MODEL in offered, "haiku" in offered, "not offer compaction" in offered) == (True, False, True)
    assert MODEL in client.get(form).text
    assert len(api.requests) == 1


def test_without_the_models_the_form_says_why_and_keeps_what_was_typed(client, api, form, monkeypatch):
    monkeypatch.setenv(URL_VARIABLE, f"{api.url}/wrong")
    page = client.post(form, CHOICES)
    assert all(words in page.text for words in ("There is no list of models", "Keep the rules."))
    assert "Send and pay" not in page.text


def test_the_form_starts_from_what_the_address_names(client, api, form):
    def start(like):
        return client.get(form, {"like": like}).context["form"].initial["instructions"]

    run(client, form)
    assert RULE in start("")
    assert ("user's rules" in start("project"), RULE in start("project")) == (True, False)
    assert (start("recorded"), start(Trial.objects.get().pk)) == ("", "Keep the rules.\nCall no tool.")


def test_a_preview_sends_nothing_and_the_click_sends_what_it_showed(client, api, form):
    shown = client.post(form, CHOICES | {"download": ""}).json()
    posted = agreed(client, form)
    assert sent(api) == []
    client.post(form, posted)
    wait()
    assert sent(api) == [shown | {"stream": True}]
    assert shown["compaction"]["instructions"] == "Keep the rules.\nCall no tool."


@pytest.mark.parametrize(
    "wrong",
    [{"model": "claude-haiku-4-5"}, {"cut": 7}, {"cut": 0}, {"max_tokens": 0}, {"instructions": "x" * 16_385}],
    ids=lambda wrong: next(iter(wrong)),
)
def test_a_wrong_choice_is_named_and_not_sent(client, api, form, wrong):
    page = client.post(form, agreed(client, form) | wrong)
    assert page.context["form"].errors.keys() == wrong.keys()
    assert sent(api) == []


def test_a_change_after_the_preview_gets_a_new_preview(client, api, form):
    assert "Nothing was sent" in client.post(form, agreed(client, form) | {"max_tokens": 9000}).text
    assert sent(api) == []


def test_a_second_click_never_pays_again(client, api, form):
    api.script(Reply(hold=(answered := threading.Event())))
    posted, in_another_tab = agreed(client, form), agreed(client, form)
    addresses = {client.post(form, data).url for data in (posted, posted, in_another_tab)}
    answered.set()
    wait()
    assert addresses == {client.post(form, posted).url}
    assert len(sent(api)) == 1
    run(client, form)
    assert len(sent(api)) == 2


def test_only_so_many_trials_run_at_once(client, api, form, monkeypatch):
    monkeypatch.setattr(running, "MAX_RUNNING", 1)
    api.script(Reply(hold=(answered := threading.Event())))
    client.post(form, agreed(client, form))
    assert "are running in this project" in client.post(form, agreed(client, form, cut=4)).text
    answered.set()


def test_a_slow_trial_shows_its_progress_and_stays_alive(client, api, form, monkeypatch):
    monkeypatch.setattr(running, "HEARTBEAT_SECONDS", 0.01)
    api.script(Reply(hold=(answered := threading.Event())))
    address = client.post(form, agreed(client, form)).url
    assert "is writing the summary" in client.get(address).text
    assert "HX-Refresh" not in client.get(f"{address}progress/")
    heard = Trial.objects.get().heard_at
    assert any(answered.wait(0.05) or Trial.objects.get().heard_at > heard for _ in range(400))
    answered.set()
    wait()
    assert client.get(f"{address}progress/")["HX-Refresh"] == "true"


def test_a_trial_whose_server_died_says_so(client, api, form):
    address = run(client, form).request["PATH_INFO"]
    Trial.objects.update(outcome="", summary="", cost=None, input=None, heard_at=timezone.now() - timedelta(minutes=2))
    page = client.get(address).text
    assert all(words in page for words in ("Interrupted", "the server stopped", "unknown"))
    assert "$0" not in page + client.get("/costs/trials/").text


def test_the_two_summaries_stand_side_by_side_with_their_losses(client, api, form):
    api.script(Reply(summary=f"The cart is slow. {RULE}"), Reply(summary="The cart is still slow."))
    page = run(client, form)
    assert verdicts(page) == [(RULE, "missing", "quoted")]
    assert page.text.count("The cart is slow.") == 2
    assert verdicts(run(client, form)) == [(RULE, "missing", "missing")]


def test_what_another_cut_keeps_is_in_the_tail(client, api):
    agent = Client()
    agent.talk(1).turn(RULE)
    agent.swap(agent.compact(summary="The cart is slow."))
    store(agent.talk(1).records)
    page = run(client, f"{Compaction.objects.get().get_absolute_url()}trials/", cut=2)
    assert verdicts(page) == [(RULE, "missing", "kept")]
    assert len(sent(api)[0]["messages"]) == 2


@pytest.mark.parametrize("reason", STOP_REASONS)
def test_each_stop_reason_is_explained_with_what_it_cost(client, api, form, reason):
    api.script(Reply(no_summary=reason))
    page = html.unescape(run(client, form).text)
    assert all(words in page for words in (*STOP_REASONS[reason], reason))
    assert Trial.objects.get().cost > 0


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        *((Reply(error_code=code), explanation.cause) for code, explanation in ERROR_CODES.items()),
        (Reply(status=400), "the API refused it"),
        (Reply(status=400, error_message="prompt is too long"), "too long for this model"),
        (Reply(status=401), "does not know the key"),
        (Reply(status=429), "rate limit"),
        (Reply(status=500), "overloaded"),
    ],
)
def test_each_error_is_explained_and_free(client, api, form, reply, cause):
    api.script(reply)
    page = html.unescape(run(client, form).text)
    assert all(words in page for words in (cause, reply.error_message))
    assert Trial.objects.get().cost == 0


@pytest.mark.parametrize("events", [0, 1])
def test_a_call_that_broke_off_has_an_unknown_cost(client, api, form, events):
    api.script(Reply(cut_after=events))
    assert "may have been billed" in run(client, form).text
    assert Trial.objects.get().cost is None


def test_its_cost_is_shown_apart_from_the_teams(client, api, form):
    before = json_report.report()
    run(client, form)
    trial = Trial.objects.get()
    # $4 a million tokens in, $20 out.
    assert trial.cost == 4000 * trial.input + 20_000 * trial.output > 0
    assert client.get("/costs/trials/").context["spent"] == {"count": 1, "known": trial.cost, "unknown": 0}
    assert client.get("/costs/trials/?project=other").context["spent"]["count"] == 0
    assert json_report.report() == before


def test_a_trial_is_found_only_under_its_own_compaction(client, api, form):
    run(client, form)
    store(compacted(project="other").records, "other.jsonl")
    other = Compaction.objects.get(conversation__project__name="other").get_absolute_url()
    assert client.get(f"{other}trials/{Trial.objects.get().pk}/").status_code == 404


def test_it_survives_a_rebuild_from_nothing(client, api, form):
    before = run(client, form)
    Conversation.objects.all().delete()
    pending.mark_outdated(RecordGroup.objects.all())
    pending.Analyst().settle()
    assert verdicts(client.get(before.request["PATH_INFO"])) == verdicts(before)


def test_an_export_restores_it_unless_its_conversation_was_deleted(client, api, form):
    def restore():
        Importer().read(io.BytesIO(saved), ImportedFile(name="export.jsonl"))
        pending.Analyst().settle()

    run(client, form)
    before, saved = list(exported()), b"".join([*export.lines(exporting.all_records()), *annotations.lines(exported())])
    deleting.delete_project(Project.objects.get())
    assert not Trial.objects.exists()
    restore()
    assert list(exported()) == before != []
    deleting.delete_conversation(Conversation.objects.get())
    assert not Trial.objects.exists()
    restore()
    assert not Trial.objects.exists()


def test_cleared_text_stays_gone_even_if_the_answer_comes_later(client, api, form):
    api.script(Reply(summary="A private summary.", hold=(answered := threading.Event())))
    address = client.post(form, agreed(client, form)).url
    trials.clear_text(Project.objects.get(), Trial.objects.earliest("pk").call.conversation_id)
    answered.set()
    wait()
    trial = Trial.objects.get()
    assert (trial.instructions, trial.summary, trial.outcome, trial.cost > 0) == ("", "", "ok", True)
    assert "has been purged" in client.get(address).text


@pytest.mark.parametrize("suffix", ["", "\x00", "\ud800"], ids=["markup", "nul", "surrogate"])
def test_recorded_and_returned_text_stays_text(client, api, suffix):
    odd = f'"></textarea><blink>x{suffix}</blink>'
    agent = compacted(f"Never write {odd} in the orders table.", project=odd)
    for record in agent.records:
        record["request"] |= {"model": odd, "system": odd}
    store(agent.records)
    form = f"{Compaction.objects.get().get_absolute_url()}trials/"
    pages = [client.get(form), client.get(form.replace("trials", "instructions")), client.post(form, CHOICES)]
    api.script(Reply(summary=odd.replace("\ud800", "")), Reply(status=400, error_message=odd))
    pages += [run(client, form), run(client, form), client.get("/costs/trials/"), client.get("/findings/instructions/")]
    assert len(sent(api)) == 2
    assert [(page.status_code, b"<blink" in page.content, b"\x00" in page.content) for page in pages] == [
        (200, False, False)
    ] * len(pages)


def test_queries_do_not_grow_with_the_conversation(client, api):
    def queries(project, turns):
        store(compacted(RULE, turns=turns, project=project).records, f"{project}.jsonl")
        form = f"{Compaction.objects.get(conversation__project__name=project).get_absolute_url()}trials/"
        trial = run(client, form).request["PATH_INFO"]
        with CaptureQueriesContext(connection) as captured:
            for address in (form, form.replace("trials", "instructions"), trial, "/costs/trials/"):
                assert client.get(address).status_code == 200
        return len(captured)

    assert queries("short", 3) == queries("long", 60)


def test_the_preview_counts_the_messages_that_the_request_holds(client, api):
    agent = Client()
    agent.turn("Think first.", reply=[{"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}])
    agent.swap(agent.talk(2).compact())
    store(agent.records)
    form = f"{Compaction.objects.get().get_absolute_url()}trials/"

    page = client.post(form, CHOICES).text

    assert len(client.post(form, CHOICES | {"download": ""}).json()["messages"]) == 5
    assert "<p>5 messages, with their tool results" in page
    assert "The transcript shows this history as 6 messages." in page
