from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from compactview.analysis.files import file_fates
from compactview.analysis.projects import Analysis
from compactview.analysis.report import report
from compactview.sources.transcripts.homes import project_name
from tests.builders import usage
from tests.transcripts import Session, calls, conversation


@pytest.mark.parametrize(
    ("folder", "file"),
    [("/home/dev/shop", "a.jsonl"), ("C:\\dev\\shop\\", "a.jsonl"), ("/dev/shop/src", "-dev-shop/s/agent-1.jsonl")],
)
def test_the_project_is_the_folder_in_which_the_session_started(folder, file):
    assert project_name(folder, file) == "shop"


def test_a_session_that_changes_folder_keeps_its_project():
    session = Session().talk(1)
    session.fields["cwd"] = "/elsewhere"
    assert {call.project for call in calls(session.talk(1).lines)} == {"shop"}


def test_the_title_is_a_persons_first_words():
    session = Session()
    session.say("Skill text", isMeta=True)
    session.command("opus", name="model")
    session.attach("queued_command", prompt="A task ended", origin={"kind": "task-notification"})
    session.turn("<system-reminder>Hello</system-reminder>Fix the cart")
    assert conversation(session.lines).title == "Fix the cart"


def eventful():
    session = Session().talk(1)
    session.call_tool("a", file_path="/a")
    tail = session.result("a")
    session.add("system", subtype="microcompact_boundary", microcompactMetadata={"compactedToolIds": ["a"]})
    session.compact(trigger="manual", preservedSegment={"headUuid": tail["uuid"], "tailUuid": tail["uuid"]})
    session.command("Keep")
    session.attach("file", filename="/a")
    session.turn("Next")
    session.end_turn(usage(), (9000, 900))
    return session


def slots(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


SESSION = eventful()
KINDS = ["user", "assistant", "system", "result", "compact_boundary"]
JUNK = [None, True, -1, 1e30, "", [], [[]], [{}], {}, *KINDS, *(line["uuid"] for line in SESSION.lines)]


@given(st.randoms(use_true_random=True))
def test_damaged_lines_never_raise(random):
    files = deepcopy(random.sample([SESSION.lines, SESSION.stream, SESSION.fork().lines], random.randint(1, 2)))
    for holder, key in random.sample([slot for lines in files for slot in slots(lines)], random.randint(1, 25)):
        holder[key] = deepcopy(random.choice(JUNK))
    found = calls(*files)
    reviews = Analysis(found).reviews
    assert report(reviews, [])["totals"]["calls"] <= len(found)
    for review in reviews:
        assert all(len(file_fates(compaction)) <= 3 for compaction in review.conversation.compactions)
