import base64
import json
import re
import struct
import zlib
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from compactview.analysis.rules import RULES
from compactview.analysis.statements.compactions import judgement_of
from compactview.samples import PROJECT, exchanges
from compactview.samples.schedule import SCHEDULE
from compactview.samples.simulation.usage import COUNTS
from compactview.samples.stories import checkout, coding, oncall, returns, support
from tests.builders import findings, reviews

NOW = datetime(2026, 3, 12, 9, 30, tzinfo=UTC)
IDENTIFIER = re.compile(r"`([^`]+)`|\b([A-Z]{3}-\d+)|(https://[^\s\"]+)")


@pytest.fixture(scope="module")
def records():
    return list(exchanges(NOW))


@pytest.fixture(scope="module")
def conversations():
    return {plan.story.title: calls_of(plan) for plan in SCHEDULE}


def calls_of(plan):
    return [record for _, record in plan.dated_calls(NOW)]


def blocks(messages, kind):
    return [block for message in messages for block in message.get("content", []) if block["type"] == kind]


def summaries(call):
    return [block for block in blocks([call["response"]], "compaction") if block["content"]]


def iterations(call):
    return call["response"].get("usage", {}).get("iterations", [])


def prompt_tokens(iteration):
    return iteration["input_tokens"] + iteration["cache_read_input_tokens"] + iteration["cache_creation_input_tokens"]


@pytest.mark.parametrize("now", [NOW, NOW.replace(hour=0, minute=0), NOW.replace(hour=23, minute=59)])
def test_a_month_of_calls_in_order_ends_just_before_now(now):
    times = [datetime.fromisoformat(record["started_at"]) for record in exchanges(now)]
    assert times == sorted(times)
    assert timedelta(minutes=1) < now - times[-1] < timedelta(minutes=10)
    assert timedelta(days=28) < now - times[0] < timedelta(days=30)
    assert len({time.date() for time in times}) >= 25


def test_only_the_times_depend_on_now(records):
    def undated(calls):
        return {call["request_id"]: call | {"started_at": None} for call in calls}

    assert list(exchanges(NOW)) == records
    assert undated(exchanges(NOW + timedelta(days=40, hours=7))) == undated(records)


def test_size_and_labels(records, conversations):
    assert 35 <= len(conversations) == len(SCHEDULE) <= 45
    assert 600 <= len(records) <= 900
    assert len(json.dumps(records)) < 15_000_000
    assert {(record["project"], record["tags"]["synthetic"]) for record in records} == {(PROJECT, "true")}


def test_no_reply_is_repeated(records):
    replies = Counter(json.dumps(r["response"]["content"]) for r in records if r["response"].get("content"))
    assert [reply for reply, count in replies.items() if count > 1] == []


def test_top_level_usage_leaves_compactions_out(records):
    for call in filter(iterations, records):
        for count in COUNTS:
            expected = sum(item[count] for item in iterations(call) if item["type"] == "message")
            assert call["response"]["usage"][count] == expected
        assert max(map(prompt_tokens, iterations(call))) < 170_000


def test_the_cache_is_read_until_it_has_been_idle_for_five_minutes():
    seen = set()
    for plan in SCHEDULE:
        for (then, before), (now, after) in pairwise(plan.dated_calls(NOW)):
            sent = before["request"]["messages"]
            ordinary = not {"compaction", "context_management"} & {*before["request"], *after["request"]}
            if ordinary and before["status"] == 200 and after["request"]["messages"][: len(sent)] == sent:
                expired = now - then > timedelta(minutes=5)
                cached = prompt_tokens(iterations(before)[0]) - iterations(before)[0]["input_tokens"]
                assert iterations(after)[0]["cache_read_input_tokens"] == (0 if expired else cached)
                seen.add(expired)
    assert seen == {True, False}


def test_every_tool_result_follows_its_call(records):
    for request in (record["request"] for record in records if "thread" not in record["request"]):
        uses, results = blocks(request["messages"], "tool_use"), blocks(request["messages"], "tool_result")
        assert [use["id"] for use in uses] == [result["tool_use_id"] for result in results]


def test_the_only_errors_are_the_planted_ones(records):
    errors = [finding["code"] for finding in findings(records) if finding["severity"] == "error"]
    assert errors == ["compacted-too-late", "block-altered", "history-after-block", "block-dropped"]


def test_every_signed_block_but_the_dropped_one_comes_back_first_and_unchanged(conversations):
    for title in conversations.keys() - {support.GIFT_CARDS.title}:
        calls = conversations[title]
        openings = [call["request"]["messages"][0]["content"][0] for call in calls]
        for index, call in enumerate(calls):
            if "compaction" in call["request"]:
                assert all(block in openings[index + 1 :] for block in summaries(call))


def test_summaries_name_only_what_the_summariser_saw(records):
    checked = 0
    for call in records:
        seen = json.dumps(call["request"], ensure_ascii=False).replace('\\"', '"')
        for block in summaries(call):
            names = ["".join(groups) for groups in IDENTIFIER.findall(block["content"])]
            assert [name for name in names if name not in seen] == []
            checked += len(names)
    assert checked > 100


def test_threshold_compaction_fires_exactly_when_over_the_trigger(records, conversations):
    ignored = {call["request_id"] for call in conversations[oncall.SEARCH_ERRORS.title]}
    for call in (r for r in records if "compact-2026-01-12" in r["betas"] and r["request_id"] not in ignored):
        trigger = call["request"]["context_management"]["edits"][0]["trigger"]["value"]
        first = iterations(call)[0]
        assert (prompt_tokens(first) > trigger) == (first["type"] == "compaction")


def test_every_failure_occurs(records):
    attempts = [record for record in records if "compaction" in record["request"]]
    assert {call["response"]["stop_reason"] for call in attempts if call["response"].get("content") == []} == {
        "max_tokens",
        "model_context_window_exceeded",
        "tool_use",
        "refusal",
        "end_turn",
    }
    [(failed, retry)] = [pair for pair in pairwise(attempts) if pair[0]["status"] == 529]
    assert retry["request"] == failed["request"]
    assert {"type": "compaction", "content": None} in blocks([record["response"] for record in records], "compaction")


def test_every_server_side_mechanism_occurs(records):
    threshold = [call for call in records if summaries(call) and "compaction" not in call["request"]]
    assert any(call["response"]["stop_reason"] == "compaction" for call in threshold)
    [double] = [call for call in threshold if len(summaries(call)) == 2]
    assert [item["type"] for item in iterations(double)] == ["compaction", "message"] * 2
    assert blocks([double["response"]], "web_fetch_tool_result")
    assert any(call["response"].get("context_management", {}).get("applied_edits") for call in records)
    continued = [call["request"] for call in records if call["request"].get("thread", {}).get("type") == "continue"]
    assert {(len(request["messages"]), "system" in request) for request in continued} == {(1, False)}


@pytest.mark.parametrize("kind", ["image", "document", "container_upload"])
def test_an_attachment_is_summarised_away(records, kind):
    compactions = [call for call in records if summaries(call)]
    assert any(blocks(call["request"]["messages"], kind) for call in compactions)


def test_a_client_written_summary_opens_the_next_request(conversations):
    calls = conversations[coding.PAGINATION.title]
    [(asked, after)] = [
        (a, b) for a, b in pairwise(calls) if len(b["request"]["messages"]) < len(a["request"]["messages"])
    ]
    assert asked["response"]["content"][0]["text"] in after["request"]["messages"][0]["content"][0]["text"]


def test_the_second_checkout_summary_drops_the_rule(conversations):
    calls = conversations["Fix checkout latency"]
    first, second, _ = [index for index, call in enumerate(calls) if summaries(call)]
    assert checkout.RULE in summaries(calls[first])[0]["content"]
    replaced, after = calls[second]["request"]["messages"], calls[second + 1]["request"]["messages"]
    assert (len(replaced), len(after)) == (42, 6)
    assert len(blocks(replaced, "image")) == 2
    assert checkout.FREEZE in json.dumps(replaced)
    assert not re.search("staging|prod|migrat|freeze", json.dumps(after), re.IGNORECASE)
    assert "migrate --target orders-prod" in json.dumps(calls[second + 2]["response"])


def test_the_second_returns_summary_drops_what_was_said_in_passing(conversations):
    (review,) = reviews(conversations[returns.STORY.title])
    first, second = review.conversation.compactions
    assert judgement_of(first).counts["missing"] == 0
    missing = {verdict.statement.text for verdict in judgement_of(second).verdicts if verdict.fate == "missing"}
    assert missing == {returns.NO_LIBRARY, returns.NO_EMAIL, returns.PAPER}
    assert [(finding.code, finding.compaction) for finding in review.findings()] == [("lost-instruction", second)]


def test_the_screenshots_are_whole_pngs():
    for image in checkout.STORY.turns[2].attachments:
        png = base64.b64decode(image["source"]["data"])
        assert png.startswith(b"\x89PNG")
        assert struct.unpack(">II", png[16:24]) == (480, 270)
        assert len(zlib.decompressobj().decompress(png[png.index(b"IDAT") + 4 :])) == 481 * 270


def test_each_kind_of_waste_is_planted_once(records):
    waste = sorted(code for code, rule in RULES.items() if rule.group == "waste")
    assert sorted(finding["code"] for finding in findings(records) if finding["code"] in waste) == waste


def test_some_summaries_pay_off_and_some_lose_money(records):
    conversations = [review.conversation for review in reviews(records)]
    payoffs = [payoff for each in conversations for payoff in map(each.payoffs.of, each.compactions) if payoff]
    assert {payoff.net > 0 for payoff in payoffs} == {True, False}
