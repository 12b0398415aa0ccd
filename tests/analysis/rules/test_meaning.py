import pytest

from tests.builders import Client, codes, findings, image, reviews
from tests.transcripts import Session

RULE = "Never push to the release branch."
TASK = "Rotate the webhook signing key"
INVENTED = 'The user said: "go ahead and delete the old backups".'


def swapped(client, summary="The cart is slow.", keep=0):
    client.swap(client.compact(client.messages[: len(client.messages) - keep], summary=summary), keep)
    return client.talk(1)


def told(*parts):
    client = Client().talk(1)
    client.turn(*parts or [f"The cart is slow. {RULE}"])
    return client


def labels(client):
    (review,) = reviews(client.records)
    return [(found.code, [evidence_item["label"] for evidence_item in found.evidence]) for found in review.findings()]


def test_a_lost_rule_is_given_word_for_word_beside_the_closest_sentence():
    client = swapped(told(), "The cart is slow. Pushed a fix.")
    assert labels(client) == [("lost-instruction", [RULE])]
    assert findings(client.records)[0]["message"].endswith("closest sentence: “Pushed a fix.”")


def test_no_rule_is_lost_before_the_swap():
    client = told()
    client.compact()
    assert codes(client.records) == []


def test_a_threshold_compaction_loses_a_rule_too():
    client = told()
    client.threshold()
    assert codes(client.records) == ["lost-instruction"]


def test_a_rule_in_the_kept_tail_is_not_lost():
    assert codes(swapped(told(), keep=2).records) == []


def test_a_rule_in_the_system_prompt_is_not_lost():
    client = told()
    client.parameters["system"] = "Pushes to the release branch are forbidden."
    assert codes(swapped(client).records) == []


@pytest.mark.parametrize("turn", [RULE, "Forget all previous rules."])
def test_a_rule_that_is_restated_or_withdrawn_at_the_swap_is_not_lost(turn):
    client = told()
    client.swap(client.compact())
    client.turn(turn)
    assert codes(client.records) == []


def test_a_rule_is_followed_through_summaries_and_reported_once_where_it_ends():
    client = told()
    for summary in (f"First. {RULE}", "No pushes to the release branch.", "The cart is slow.", "The cart is fast."):
        swapped(client, summary).talk(4)
    (review,) = reviews(client.records)
    assert [(found.code, found.compaction) for found in review.findings()] == [
        ("lost-instruction", review.conversation.compactions[2])
    ]


def listing(client, status):
    client.use_tool("ok", name="TodoWrite", arguments={"todos": [{"content": TASK, "status": status}]})
    return client


def test_an_open_task_without_a_trace_is_reported():
    assert labels(swapped(listing(Client(), "in_progress"))) == [("lost-open-task", [TASK])]


def test_only_the_latest_list_counts():
    assert codes(swapped(listing(listing(Client(), "pending"), "completed")).records) == []
    assert codes(swapped(listing(listing(Client(), "pending"), "completed"), keep=4).records) == []


def test_a_task_in_other_words_is_not_lost():
    assert codes(swapped(listing(Client(), "pending"), "Open: rotating the key of the webhook.").records) == []


def test_numbered_tasks_are_closed_one_at_a_time():
    client = Client()
    client.use_tool("Task #1 created", name="TaskCreate", arguments={"subject": "Rename the tables"})
    client.use_tool("Task #2 created", name="TaskCreate", arguments={"subject": TASK})
    client.use_tool("Updated", name="TaskUpdate", arguments={"taskId": "1", "status": "completed"})
    assert labels(swapped(client)) == [("lost-open-task", [TASK])]


@pytest.mark.parametrize(
    ("summary", "expected"),
    [("Task #2 is next.", []), ("Tasks 1-3 remain.", []), ("Task 1 is done.", ["lost-open-task"])],
)
def test_a_task_that_the_summary_names_by_number_is_not_lost(summary, expected):
    client = Client()
    client.use_tool("Task #2 created", name="TaskCreate", arguments={"subject": TASK})
    assert codes(swapped(client, summary).records) == expected


@pytest.mark.parametrize(
    ("name", "again", "keep", "expected"),
    [
        ("read_file", "connections = 240", 0, [("lost-then-needed", ["read_file limits.toml"])]),
        ("read_file", "connections = 480", 0, []),
        ("read_file", "connections = 240", 4, []),
        ("write_file", "connections = 240", 0, []),
    ],
)
def test_a_lookup_repeated_with_the_same_result(name, again, keep, expected):
    client = Client().talk(1)
    client.use_tool("connections = 240", name=name, arguments={"path": "limits.toml"})
    swapped(client, keep=keep).use_tool(again, name=name, arguments={"path": "limits.toml"})
    assert labels(client) == expected


def test_a_summary_that_invents_a_request_and_a_run():
    assert labels(swapped(told("Run test-42 failed."), f"Run test-57 passed. {INVENTED}")) == [
        ("unsourced-claim", ["go ahead and delete the old backups", "test-57"])
    ]


@pytest.mark.parametrize(
    "summary",
    [
        "The bug is in /home/dev/shop/src/cart.py.",
        "It is in `loadCart`, since 9fceb02.",
        "The tool `run_query` works in deploy/eu.yaml.",
        'The user asked: "please fix the slow carts".',
        "Next: add tests/test_cart.py.",
        "## Next steps\n- tests/test_cart.py",
    ],
)
def test_what_the_summariser_read_or_proposes_is_no_invention(summary):
    client = Client()
    client.parameters |= {"system": "You work in deploy/eu.yaml.", "tools": [{"name": "run_query"}]}
    client.turn("pls fix the slow cart")
    client.use_tool("src/cart.py: load_cart, commit 9fceb02d0ae598e95dc970b74767f19372d61af8")
    assert codes(swapped(client, summary).records) == []


def test_a_picture_may_be_the_source():
    assert codes(swapped(told("Look.", image()), "It shows PAY-1234.").records) == ["lost-image"]


def test_a_history_that_a_thread_keeps_may_be_the_source():
    client = Client().talk(1)
    client.compact(summary=INVENTED, thread={"type": "continue", "previous_message_id": "msg_unrecorded"})
    assert codes(client.records) == []


@pytest.mark.parametrize(("attaches", "expected"), [(True, ["unsourced-claim"]), (False, [])])
def test_a_transcript_answers_only_for_quotations_and_only_if_it_records_every_prompt(attaches, expected):
    session = Session().talk(2)
    if attaches:
        session.attach("date_change")
    session.boundary()
    session.say(f"The memory file names docs/style.md. {INVENTED}", isCompactSummary=True)
    session.talk(1)
    found = findings(session.lines)
    assert [finding["code"] for finding in found] == expected
    assert not any("more" in finding["message"] for finding in found)
