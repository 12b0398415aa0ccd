from datetime import UTC, datetime

import pytest

from tests.sources.logs import EVENTS, RECORD, REQUEST, RESPONSE, call, read, sse, wrapped

FLAG = "compact-2026-09-04"


@pytest.mark.parametrize(
    "moment",
    ["2026-12-01T09:00:00Z", "2026-12-01 10:00:00+01:00", "2026-12-01T09:00:00", 1796115600, "1796115600000"],
)
def test_times_are_read_as_utc(moment):
    assert call(RECORD | {"started_at": moment}).started_at == datetime(2026, 12, 1, 9, tzinfo=UTC)


def test_a_masked_recording_time_leaves_the_call_undated():
    assert call(RECORD | {"recorded_at": "XXX"}).started_at is None


@pytest.mark.parametrize(
    ("record", "betas"),
    [
        (RECORD, None),
        (RECORD | {"betas": []}, ()),
        (RECORD | {"betas": ["oauth-2025-04-20", FLAG]}, ("oauth-2025-04-20", FLAG)),
        ({"request": REQUEST | {"anthropic_beta": [FLAG]}}, (FLAG,)),
        (wrapped(headers={"Anthropic-Beta": [f"{FLAG}, {FLAG}"]}), (FLAG,)),
        (wrapped(headers={"accept": "*/*"}), None),
        (wrapped(headers={"anthropic-beta": "REDACTED"}), None),
    ],
)
def test_beta_flags_are_unknown_unless_recorded(record, betas):
    assert call(record).betas == betas


def test_an_error_keeps_its_status_code_and_message():
    body = {"type": "error", "error": {"type": "bad", "message": "No.", "details": {"error_code": "compaction_x"}}}
    assert call(RECORD | {"status": 400, "response": body}).error == (400, "bad", "compaction_x", "No.")
    assert call(RECORD | {"status": 502, "response": "<h1>Gateway</h1>"}).error == (502, "", "", "<h1>Gateway</h1>")


def test_usage_without_figures_is_unknown():
    assert call(RESPONSE | {"usage": {}}).usage is None


def test_a_given_project_overrides_the_records_own():
    assert read(RECORD)[0][0].project == "default"
    assert read(RECORD | {"project": "shop"})[0][0].project == "shop"
    assert read(RECORD | {"project": "shop"}, project="team")[0][0].project == "team"


def test_a_cut_stream_is_a_lower_bound():
    found = call(RECORD | {"response": sse(EVENTS[:4])[:-20]})
    assert (found.reply.text, found.finished, found.usage.final) == ("Hello ", False, False)


def test_an_error_event_fails_the_call_and_keeps_its_usage():
    found = call(RECORD | {"response": sse([*EVENTS[:3], {"type": "error", "error": {"message": "Overloaded"}}])})
    assert (found.error.message, found.usage.top_level.input) == ("Overloaded", 12)


@pytest.mark.parametrize(
    ("block", "delta", "fields"),
    [
        ({"type": "compaction", "content": None}, {"type": "compaction_delta", "content": "S"}, {"content": "S"}),
        ({"type": "tool_use"}, {"type": "input_json_delta", "partial_json": '{"a": 1}'}, {"input": {"a": 1}}),
        ({"type": "text", "text": "a"}, {"type": "text_delta", "text": "\u2028\x85b"}, {"text": "a\u2028\x85b"}),
    ],
)
def test_deltas_complete_their_block(block, delta, fields):
    events = [EVENTS[0], EVENTS[1] | {"content_block": block}, EVENTS[2] | {"delta": delta}, *EVENTS[4:]]
    assert call(sse(events)).reply.blocks == [block | fields]
