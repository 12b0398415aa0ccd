"""The mistakes that can be read off one request."""

import pytest

from compactview.analysis.compactions.api_errors import ERROR_CODES
from tests.builders import THRESHOLD, Client, assistant, codes, findings, system, user

SUMMARIZE = {"type": "summarize"}
CALL = {"type": "tool_use", "id": "toolu_1", "name": "search", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "Found."}
UNSIGNED = [{"type": "compaction", "content": words} for words in ("Older.", "Newer.")]


@pytest.fixture
def client():
    return Client().talk(2)


def unanswered(client, messages=None, **parameters):
    del client.send(messages, **parameters)["response"]
    return codes(client.records)


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        (lambda block: [user("Hello."), assistant(block)], ["block-misplaced"]),
        (lambda block: [assistant("Hello.", block)], ["block-misplaced"]),
        (lambda block: [system([block])], ["block-misplaced"]),
        (lambda block: [user(block, "Hello.")], []),
        (lambda block: [assistant(UNSIGNED[0]), assistant(block)], ["multiple-blocks"]),
        (lambda block: [assistant(block), assistant(block)], ["multiple-blocks"]),
        (lambda block: [assistant(block), user("Hm."), assistant({"type": "compaction", "content": None})], []),
        (lambda _: [user("Hello."), assistant(UNSIGNED[0]), user("More."), assistant(UNSIGNED[1])], []),
        (lambda block: [assistant(block), user(RESULT)], ["tool-pair-split"]),
        (lambda block: [assistant(block), assistant(CALL), user(RESULT)], []),
    ],
)
def test_what_may_stand_around_a_block(client, messages, expected):
    assert unanswered(client, [*messages(client.compact()), user("Next.")]) == expected


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"content": "Ship on Monday."}, "'Fri' became 'Mon'"),
        ({"content": ""}, "content is empty"),
        ({"content": None}, "content is missing"),
        ({"signature": None}, "signature is missing"),
        ({"signature": "other"}, "in signature"),
        ({"encrypted_content": "x"}, "encrypted_content gained 'x'"),
        ({"tool_changes": [{"type": "tool_removal"}]}, "tool_changes gained"),
        ({"text": None}, "text is not a field"),
    ],
)
def test_an_altered_block_shows_its_difference(client, change, said):
    client.swap(client.compact(summary="Ship on Friday.") | change)
    (found,) = findings(client.talk(2).records)
    assert found["code"] == "block-altered"
    assert said in found["message"]


@pytest.mark.parametrize(
    "change", [{"cache_control": {"type": "ephemeral"}}, {"encrypted_content": None}, {"tool_changes": []}]
)
def test_a_respelled_block_is_not_altered(client, change):
    client.swap(client.compact() | change)
    assert codes(client.talk(1).records) == []


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        ([user("Look."), assistant(CALL)], ["open-tool-call"]),
        ([user("Look."), assistant(CALL), user(RESULT)], []),
        ([user("Look.")], []),
        ([], ["nothing-to-summarize"]),
        ([system("Be brief.")], ["nothing-to-summarize"]),
    ],
)
def test_what_a_compaction_request_may_end_on(messages, expected):
    assert unanswered(Client(), messages, compaction=SUMMARIZE) == expected


@pytest.mark.parametrize(
    ("betas", "expected"),
    [([], ["beta-missing"]), (["compact-2026-01-12"], ["beta-missing"]), (["compact-2026-09-04"], []), (None, [])],
)
def test_only_known_flags_can_be_missing(betas, expected):
    assert unanswered(Client(betas=betas), [user("Hello.")], compaction=SUMMARIZE) == expected


def test_the_error_tells_of_a_missing_flag_where_flags_are_unknown(client):
    client.fail(status=400, message="compaction requires anthropic-beta: compact-2026-09-04", compaction=SUMMARIZE)
    assert codes(client.records) == ["beta-missing"]


@pytest.mark.parametrize(("stop_reason", "expected"), [("compaction", []), ("max_tokens", ["no-summary"])])
def test_a_call_that_succeeded_had_its_flag_and_no_conflict(stop_reason, expected):
    client = Client(betas=[]).talk(2)
    client.compact(stop_reason=stop_reason, stop_sequences=["END"])
    assert codes(client.records) == expected


@pytest.mark.parametrize(
    ("parameters", "conflicts"),
    [
        ({"context_management": THRESHOLD}, True),
        ({"stop_sequences": ["END"]}, True),
        ({"output_config": {"format": {"type": "json_schema"}}}, True),
        ({"output_config": {"task_budget": {"remaining": 0}}}, True),
        ({"tool_choice": {"type": "any"}}, True),
        ({"compaction": SUMMARIZE | {"instructions": "x" * 16_385}}, True),
        ({"compaction": SUMMARIZE | {"instructions": "x" * 16_384}}, False),
        ({"tool_choice": {"type": "auto"}, "stop_sequences": None}, False),
    ],
)
def test_what_is_forbidden_beside_compaction(client, parameters, conflicts):
    assert unanswered(client, **{"compaction": SUMMARIZE} | parameters) == ["conflicting-parameters"] * conflicts


@pytest.mark.parametrize(("edit", "conflicts"), [("compact_20260112", True), ("clear_tool_uses_20250919", False)])
def test_which_edits_are_forbidden_beside_a_signed_block(client, edit, conflicts):
    client.swap(client.compact())
    assert unanswered(client, context_management={"edits": [{"type": edit}]}) == ["conflicting-parameters"] * conflicts


@pytest.mark.parametrize(("value", "conflicts"), [(49_999, True), (50_000, False)])
def test_the_trigger_has_a_minimum(client, value, conflicts):
    edit = {"type": "compact_20260112", "trigger": {"type": "input_tokens", "value": value}}
    assert unanswered(client, context_management={"edits": [edit]}) == ["conflicting-parameters"] * conflicts


@pytest.mark.parametrize("code", ERROR_CODES)
def test_each_error_code_is_explained_with_its_fix(client, code):
    client.fail(status=529 if code == "compaction_unavailable" else 400, code=code, message="No.", compaction=SUMMARIZE)
    (found,) = findings(client.records)
    cause, fix = ERROR_CODES[code]
    assert (len(ERROR_CODES), found["code"], found["fix"]) == (9, "compaction-rejected", fix)
    assert f"{code}: {cause}. The API said: “No.”" in found["message"]


@pytest.mark.parametrize(("status", "severity"), [(429, "warning"), (529, "warning"), (401, "error")])
def test_a_passing_error_is_a_warning(client, status, severity):
    client.fail(status=status, compaction=SUMMARIZE)
    assert [found["severity"] for found in findings(client.records)] == [severity]


def test_passing_errors_are_one_piece_of_information_once_a_retry_succeeded(client):
    client.fail(compaction=SUMMARIZE)
    client.fail(compaction=SUMMARIZE)
    client.compact()
    (found,) = findings(client.records)
    assert found["severity"] == "info"
    assert found["message"].endswith("A retry succeeded. It happened 1 more time.")


def test_errors_that_have_nothing_to_do_with_compaction_are_no_findings(client):
    client.fail(status=400, code="thread_unsupported_request", compaction=SUMMARIZE)
    client.swap(client.compact())
    client.fail(status=400, message="max_tokens is too large")
    assert codes(client.records) == []


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        ({"code": "compaction_block_misplaced"}, "block-misplaced"),
        ({"code": "compaction_content_mismatch"}, "block-altered"),
        ({"message": "requires anthropic-beta: compact-2026-09-04"}, "beta-missing"),
        ({"message": "stop_sequences: not permitted with compaction"}, "conflicting-parameters"),
    ],
)
def test_of_several_mistakes_the_one_that_the_api_names_wins(client, error, expected):
    block = client.compact() | {"content": "Edited."}
    error = {"message": "Refused."} | error
    record = client.fail(
        [user("Hi."), assistant(block)], status=400, compaction=SUMMARIZE, stop_sequences=["x"], **error
    )
    record["betas"] = []
    (found,) = findings(client.records)
    assert found["code"] == expected
    assert found["message"].endswith(f"The API said: “{error['message']}”")


def test_a_refusal_is_explained_by_the_code_when_the_request_breaks_another_rule(client):
    client.fail(status=400, code="compaction_too_many_tool_references", compaction=SUMMARIZE)["betas"] = []
    assert codes(client.records) == ["compaction-rejected"]
