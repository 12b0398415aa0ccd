from datetime import timedelta

import pytest

from compactview.analysis.compactions.files import file_fates
from tests.builders import MODEL, assistant, usage, user
from tests.transcripts import Session, conversation

SUMMARY = " ".join(f"Step {number} of the plan is done, and was checked by hand." for number in range(8))


def test_an_unrecorded_summary_is_estimated_from_warm_to_cold_apart_from_the_cost():
    session = Session().talk(1)
    session.compact("x" * 4000)
    session.turn("Next", used=usage(500))
    found = conversation(session.lines)
    (compaction,) = found.compactions
    assert (compaction.cost, compaction.estimate[:2]) == (None, (45_000_000, 390_000_000))
    assert (compaction.tokens_before, compaction.tokens_after, found.totals.cost) == (1100, 500, 7_500_000)


@pytest.mark.parametrize(
    ("used", "pause", "likely"),
    [
        (usage(0, cache_read=98_000), 60, 98_000 * 300 + 2000 * 3000),
        # The boundary is stamped when the summary has arrived, which took two minutes.
        (usage(0, cache_read=98_000), 400, 98_000 * 300 + 2000 * 3000),
        (usage(0, cache_read=98_000), 900, 100_000 * 3750),
        (usage(98_000), 60, 100_000 * 3000),
    ],
)
def test_the_likely_cost_of_a_summary_goes_by_the_cache_and_the_pause(used, pause, likely):
    session = Session()
    session.turn("Go", used=used)
    session.now += timedelta(seconds=pause)
    session.compact("x" * 4000, durationMs=120_000)
    assert conversation(session.lines).totals.estimate_likely == likely + 1000 * 15_000


def test_a_microcompaction_clears_the_results_that_it_names():
    session = Session().talk(1)
    for tool in "ab":
        session.call_tool(tool)
        session.result(tool)
    session.add("system", subtype="microcompact_boundary", microcompactMetadata={"compactedToolIds": ["a"]})
    session.reply(used=usage(400))
    (found,) = conversation(session.lines).compactions
    assert (found.kind, found.messages_replaced, found.tokens_after) == ("context-edit", 1, 400)


@pytest.mark.parametrize(("version", "unseen"), [("2.1.200", "dropped"), ("2.1.39", "unknown")])
def test_each_file_has_a_fate(version, unseen):
    session = Session(version=version).talk(1)
    for path in "abcd":
        session.call_tool(path, file_path=path)
        session.result(path)
    session.compact(keep=session.lines[-2:])
    session.attach("file", filename="b")
    session.attach("compact_file_reference", filename="c")
    session.turn("Next")
    fates = {note["path"]: note["fate"] for note in file_fates(conversation(session.lines).compactions[0])}
    assert fates == {"a": unseen, "b": "attached again", "c": "attached by name only", "d": "kept"}


def exchange(line, messages):
    response = line["message"] | {"type": "message"}
    return {"project": "shop", "started_at": line["timestamp"], "response": response} | {
        "request": {"model": MODEL, "messages": list(messages)}
    }


@pytest.mark.parametrize("account", ["file", "file that ends at the summary", "stream"])
def test_what_is_also_recorded_as_traffic_counts_once(account):
    session = Session()
    history = [user("Go")]
    session.say("Go")
    first = session.reply("The first answer is long enough to be told from any other.")
    traffic = [exchange(first, history)]
    history += [assistant(*first["message"]["content"]), user("Summarise")]
    traffic.append(exchange(session.reply(SUMMARY), history))
    session.tip = session.lines.pop()["parentUuid"]
    session.compact(f"This session is being continued. {SUMMARY}")
    traffic.append(exchange(session.turn("Next"), [user(f"This session is being continued. {SUMMARY}", "Next")]))
    session.end_turn(usage(2000, 200), (3000, 300))
    lines = {"file": session.lines[:-1], "stream": session.stream}.get(account, session.lines[:4])
    found = conversation(lines, traffic)
    assert (found.totals.calls, found.totals.input, found.totals.unrecorded_summaries) == (3, 3000, 0)
    assert [compaction.cost for compaction in found.compactions] == [4_500_000]
