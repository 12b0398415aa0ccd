"""Errors about compaction, summaries that say nothing, and compactions that were undone."""

import pytest

from tests.builders import THRESHOLD, Client, codes, findings, usage, user
from tests.transcripts import Session

UNKNOWN = "context_management: Extra inputs are not permitted"
CLEARING = {"edits": [{"type": "clear_tool_uses_20250919"}]}


@pytest.mark.parametrize(
    ("betas", "edits", "message", "expected"),
    [
        (None, THRESHOLD, UNKNOWN, ["beta-missing"]),
        (None, CLEARING, UNKNOWN, ["beta-missing"]),
        (None, THRESHOLD, "Malformed input request: extraneous key [context_management]", ["beta-missing"]),
        (["compact-2026-01-12"], THRESHOLD, f"Upstream said: {UNKNOWN}", ["beta-missing"]),
        (["compact-2026-01-12"], THRESHOLD, "invalid beta flag", ["compaction-rejected"]),
        (["compact-2026-01-12"], THRESHOLD, "Unexpected value `compact-2026-01-12`", ["compaction-rejected"]),
        (None, THRESHOLD, "This model does not support the 'compact_20260112' strategy", ["compaction-rejected"]),
        (None, THRESHOLD, "temperature: must be at most 1", []),
    ],
)
def test_a_refusal_is_reported_if_it_is_about_compaction(betas, edits, message, expected):
    client = Client(betas=betas)
    client.fail([user("Hello")], status=400, message=message, context_management=edits)
    assert codes(client.records) == expected


def test_a_flag_that_was_sent_is_not_said_to_be_missing():
    client = Client(betas=["compact-2026-01-12"])
    client.fail([user("Hello")], status=400, message=UNKNOWN, context_management=THRESHOLD)
    assert "gateway" in findings(client.records)[0]["fix"]


def test_a_refusal_is_reported_without_its_request():
    record = Client().fail([], status=400, message=UNKNOWN)
    del record["request"]
    assert codes([record]) == ["compaction-rejected"]


def test_a_null_field_that_the_api_refuses_is_an_altered_block():
    client = Client().talk(2)
    client.swap(client.compact() | {"encrypted_content": None})
    client.fail(status=400, message="messages.0.content.0.compaction.encrypted_content: Extra inputs are not permitted")
    assert codes(client.records) == ["block-altered"]


def after_summary(text):
    session = Session().talk(2)
    session.compact(f"This session is being continued from a previous conversation.\n\nSummary:\n{text}")
    return codes(session.talk(1).lines)


@pytest.mark.parametrize(
    "text",
    [
        'API Error: 529 {"type":"error"}',
        "API Error (Request timed out.)",
        "Error code: 429 - {'type': 'error'}",
        '{"type": "error", "error": {"message": "Overloaded"}}',
        "Error generating summary: Connection error.",
        "Prompt is too long",
        "Invalid API key · Please run /login",
        "502 Bad Gateway",
        "",
        "(no content)",
        "{summary}",
        "<summary>undefined</summary>",
        "No previous conversation history.",
        "I don't see any earlier conversation to summarise.",
        "I'm sorry, but I can't help with that.",
    ],
)
def test_an_error_or_a_placeholder_is_no_summary(text):
    assert after_summary(text) == ["empty-summary"]


@pytest.mark.parametrize(
    "text",
    [
        "The user said hello.",
        "API error handling was added to the client.",
        "Error 500 on the checkout page was traced to a missing index, and fixed.",
        "None of the tests fail any more.",
        "No messages are lost by the queue now.",
        "Rate limit exceeded errors were the topic.",
        "Failed to create the index at first; it works now.",
    ],
)
def test_a_short_summary_is_fine_even_if_it_is_about_errors(text):
    assert after_summary(text) == []


def compacted_session():
    session = Session()
    session.turn("Start", used=usage(15_000))
    session.turn("More", used=usage(160_000))
    session.compact()
    return session


@pytest.mark.parametrize("sizes", [[20_000, 161_000, 162_000], [161_000]])
def test_a_prompt_that_is_back_at_its_old_size_is_reported_once_with_its_cost(sizes):
    session = compacted_session()
    for size in sizes:
        session.turn(f"Go on {size}", used=usage(size))
    (found,) = findings(session.lines)
    assert found["code"] == "compaction-undone"
    assert found["cost_usd"] == pytest.approx(0.43 * sum(size > 100_000 for size in sizes), rel=0.05)


def test_new_content_explains_the_size():
    session = compacted_session()
    session.turn("Go on", used=usage(20_000))
    session.turn("line of a log\n" * 25_000, used=usage(161_000))
    assert codes(session.lines) == []


@pytest.mark.parametrize(("keeps_new_turns", "expected"), [(True, ["compaction-undone"]), (False, [])])
def test_the_full_history_coming_back_is_a_mistake_unless_it_is_a_rewind(keeps_new_turns, expected):
    client = Client().talk(3, context=150_000)
    full = client.messages
    client.swap(client.compact())
    client.talk(1, context=5000)
    client.messages = full + (client.messages[1:] if keeps_new_turns else [])
    assert codes(client.talk(1, context=151_000).records) == expected
