import io
import json
from datetime import timedelta

import pytest

from compactview.sources.exports import annotations, export
from compactview.store.annotations import pins
from compactview.store.annotations.annotations import exported
from compactview.store.archive import exporting
from compactview.store.derive import pending
from compactview.store.ingest.importing import Importer
from compactview.store.models import Conversation, Finding, ImportedFile, Mark, Mute, Pin, Project, RecordGroup
from compactview.store.purge.deleting import delete_conversation, delete_project
from tests.builders import START, Client, store
from tests.web.pages import compacted


@pytest.fixture
def finding(attempt):
    return Finding.objects.get()


def mark(client, status, *findings, query="", **fields):
    return client.post(f"/findings/mark/{query}", {"status": status, "finding": [f.id for f in findings], **fields})


def mute(client, project="default", **fields):
    return client.post("/findings/lost-image/mute/", {"project": project, **fields})


def statuses():
    pending.Analyst().settle()
    return sorted(Finding.objects.with_status().values_list("status", flat=True))


def an_export(conversation=None):
    return b"".join([*export.lines(exporting.all_records()), *annotations.lines(exported(conversation))])


def restore(data, **labels):
    return Importer(**labels).read(io.BytesIO(data), ImportedFile(name="export.jsonl")).problems


@pytest.mark.parametrize(("status", "counted"), [("confirmed", 1), ("fixed", 0), ("false-alarm", 0)])
def test_only_open_findings_are_counted(client, finding, status, counted):
    mark(client, status, finding)

    assert (finding.message in client.get("/").text) == bool(counted)
    assert client.get("/conversations/").context["page"][0].warnings == counted
    assert len(client.get("/findings/").context["groups"]) == counted
    page = client.get(f"/findings/?status={status}").context
    assert len(page["groups"]) == 1
    assert {key: tab.findings for key, tab in page["statuses"].items() if tab.findings} == {
        **({"": 1} if counted else {}),
        status: 1,
        "all": 1,
    }
    assert "lost-image" not in [rule.code for rule in client.get("/findings/").context["silent"]]


def test_a_reopened_finding_keeps_its_notes(client, finding):
    mark(client, "fixed", finding, note="Resent <b>it</b>")
    response = mark(client, "open", finding, note="It is back", next=finding.get_absolute_url())

    page = client.get(response.url).text
    assert statuses() == ["open"]
    assert page.index("Resent &lt;b&gt;it") < page.index("It is back")


def test_a_mark_records_who_made_it(client, django_user_model, finding):
    client.force_login(django_user_model.objects.create_superuser("reviewer"))

    client.post("/findings/mark/", {"status": "fixed", "finding": finding.id})

    assert Mark.objects.get().by == "reviewer"


def test_all_that_match_the_filters_are_marked_at_once(client):
    store([record for user in "aab" for record in compacted(user=user).records])

    mark(client, "false-alarm", query="?user=a", every="lost-image")

    assert statuses() == ["false-alarm", "false-alarm", "open"]


@pytest.mark.parametrize("fields", [{"status": "muted"}, {"status": "fixed", "note": "x" * 2001}])
def test_a_bad_mark_is_refused(client, finding, fields):
    assert client.post("/findings/mark/", {"finding": finding.id, **fields}).status_code == 400
    assert statuses() == ["open"]


def test_it_goes_back_only_to_a_page_of_its_own(client, finding):
    assert mark(client, "fixed", finding, next="//elsewhere.invalid/").url == "/findings/"


def test_a_mute_holds_for_later_findings_of_its_project_alone_until_it_is_lifted(client, finding):
    mute(client, note="A screenshot agent")
    store(compacted().records + compacted(project="other").records)
    assert statuses() == ["muted", "muted", "open"]
    assert "A screenshot agent" in client.get("/findings/lost-image/").text

    mute(client, unmute="1")

    assert statuses() == ["open"] * 3


def test_a_confirmed_finding_stays_open_under_a_mute(client, finding):
    mark(client, "confirmed", finding)
    mute(client)

    assert list(Finding.objects.open()) == [finding]


def test_a_mark_survives_a_rebuild_and_another_import(client):
    records = compacted().records
    store(records)
    mark(client, "fixed", Finding.objects.get())

    Conversation.objects.all().delete()
    pending.mark_outdated(RecordGroup.objects.all())
    store(records, "again.jsonl")

    assert statuses() == ["fixed"]


def test_a_mark_survives_when_a_merge_folds_its_finding_into_an_earlier_one(client):
    earlier, later = Client(conversation="one"), Client(conversation="one", start=START + timedelta(hours=1))
    for each in (earlier, later):
        each.talk(1).compact(stop_reason="compaction")
        each.records[-1] |= {"betas": []}
        del each.records[-1]["response"]
    store(later.records)
    marked = Finding.objects.get(code="beta-missing")
    mark(client, "fixed", marked)

    store(earlier.records, "earlier.jsonl")

    merged = Finding.objects.with_status().get(code="beta-missing")
    assert merged.id != marked.id
    assert merged.status == "fixed"


def test_an_export_restores_marks_mutes_and_pins(client, finding):
    mark(client, "confirmed", finding, note="Seen\ntwice")
    mute(client, note="Screenshots")
    pins.pin(Project.objects.get(), "never said")
    data, before = an_export(), list(exported())
    delete_project(Project.objects.get())

    assert restore(data) == restore(data) == []

    assert list(exported()) == before
    assert (Mute.objects.count(), Pin.objects.count(), statuses()) == (1, 1, ["confirmed"])


def test_an_old_export_does_not_undo_a_later_decision(client, finding):
    mark(client, "confirmed", finding)
    data = an_export()
    mark(client, "fixed", finding)

    restore(data)

    assert statuses() == ["fixed"]


@pytest.mark.parametrize(
    ("change", "labels", "problem"),
    [
        ({"compactview_casework": 2}, {}, "newer compactview"),
        ({"status": "done"}, {}, "status must be one of"),
        ({"at": None}, {}, "at is missing"),
        ({"finding": "x" * 13}, {}, "at most 12 characters"),
        ({}, {"project": "other"}, "fits only the project 'default'"),
    ],
)
def test_a_bad_line_costs_that_line(client, finding, change, labels, problem):
    mute(client)
    mark(client, "fixed", finding)
    muting, marking = annotations.lines(exported())
    delete_project(Project.objects.get())

    ((line, message),) = restore(json.dumps(json.loads(marking) | change).encode() + b"\n" + muting, **labels)

    assert (line, problem in message) == (1, True)
    assert (Mark.objects.count(), Mute.objects.count()) == (0, 1)


def test_a_mark_in_one_project_has_no_say_in_another(client, finding):
    mark(client, "fixed", finding)
    (line,) = annotations.lines(exported())
    Mark.objects.all().delete()

    restore(line.replace(b'"default"', b'"other"'))

    assert (Mark.objects.count(), statuses()) == (1, ["open"])


def test_a_conversation_takes_only_its_own_marks_into_an_export_or_a_deletion(client):
    store(compacted().records + compacted().records)
    first, second = Finding.objects.all()
    mark(client, "fixed", first, second)
    assert [item.finding for item in exported(first.conversation)] == [first.id]

    delete_conversation(first.conversation)

    assert Mark.objects.get().finding == second.id


@pytest.mark.parametrize("before", ["open", "false-alarm"])
def test_reopening_under_a_mute_claims_no_success(client, finding, before):
    mark(client, before, finding)
    mute(client)
    client.get("/")

    page = client.get(mark(client, "open", finding).url).text

    assert "1 finding not reopened, because the project has muted this code" in page
    assert "marked: open" not in page
    assert statuses() == ["muted"]


def test_a_new_status_does_not_hide_the_earlier_note(client, finding):
    mark(client, "confirmed", finding, note="Seen in staging")
    mark(client, "fixed", finding)
    assert "when marked “confirmed”: Seen in staging" in client.get("/findings/lost-image/?status=all").text

    mark(client, "open", finding, note="It is back")
    page = client.get("/findings/lost-image/").text
    assert "Note: It is back" in page
    assert "All 2 notes" in page


@pytest.mark.parametrize("chosen", [{}, {"finding": "gone"}, {"every": "no-summary"}])
def test_a_note_that_reached_no_finding_is_handed_back(client, finding, chosen):
    page = client.post("/findings/mark/", {"status": "fixed", "note": "A <long> thought", **chosen}).text

    assert "Nothing was marked" in page
    assert "A &lt;long&gt; thought" in page


def test_a_note_that_fills_its_box_is_saved(client, finding):
    lines = ["x" * 10, *["x" * 9] * 199]

    assert mark(client, "fixed", finding, note="\r\n".join(lines)).status_code == 302
    assert Mark.objects.get().note == "\n".join(lines)
    assert len(Mark.objects.get().note) == 2000
