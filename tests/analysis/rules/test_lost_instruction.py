import pytest

from compactview.analysis.statements import compactions
from compactview.repair import user_words
from tests.builders import Client, findings, reviews, user
from tests.transcripts import Session

DECISIONS = [
    "keep the sketches out of git",
    "use metric units",
    "no, one table is plenty",
    "skip the Safari bug",
    "I prefer tabs",
    "leave the logo alone",
    "avoid new dependencies",
    "stick with pytest",
]
RULE = "Never touch the invoices table."
OTHER = "The work on the cart goes on."


def session(turns, *summaries):
    """Each summary is followed by a turn that it does not hold."""
    made = Session()
    for turn in turns:
        made.turn(turn)
    for summary in summaries:
        made.compact(summary)
        made.turn("ok")
    return made.lines


def messages(lines):
    return [finding["message"] for finding in findings(lines) if finding["code"] == "lost-instruction"]


def test_informal_words_that_the_second_summary_drops_are_reported_there_and_only_there():
    (review,) = reviews(session(DECISIONS[:1], DECISIONS[0], OTHER, "Still at work on the cart."))
    first, second, third = review.conversation.compactions
    assert [found.compaction for found in review.findings() if found.code == "lost-instruction"] == [second]
    verdicts = [compactions.judgement_of(each).verdicts[0] for each in (first, second, third)]
    assert [(v.fate, v.dropped_at) for v in verdicts] == [("quoted", None), *[("missing", second.id)] * 2]


def test_a_summary_that_drops_most_of_the_previous_one_gets_one_warning_that_says_so():
    (message,) = messages(session(DECISIONS, "\n".join(DECISIONS), DECISIONS[0]))
    assert message.startswith("The summary drops 7 of the 8 things that the user said and the previous one held,")


def test_five_statements_are_enough_to_say_that_most_were_dropped():
    remarks = [f"The {name} page is for our {name} team" for name in ("sales", "legal", "design", "billing", "hiring")]
    (message,) = messages(session(remarks, "\n".join(remarks), OTHER))
    assert message.startswith("The summary drops 5 of the 5 things")


def test_questions_and_errands_do_not_count_among_what_a_summary_drops():
    passing = ["Where is the cart stored?", "Who wrote the tax code?", "Run the linter", "Can you draw the flow?"]
    turns = [*passing, "The sales page is for our sales team"]
    assert messages(session(turns, "\n".join(turns), OTHER)) == []


def test_a_summary_of_only_the_last_turn_gets_one_warning_that_says_so():
    (message,) = messages(session(DECISIONS, DECISIONS[-1]))
    assert message.startswith("The summary covers 1 of the user's 8 turns")


@pytest.mark.parametrize(
    "turns",
    [
        ["Why is the tax wrong?", "commit and push", "The logo looks odd."],
        ["It says:\n```\nNever close this window\n```"],
        ["Never touch the invoices.", "Scratch that."],
        [f"What does module {number} export?" for number in range(20, 32)],
    ],
)
def test_questions_errands_pastes_and_withdrawn_rules_raise_no_warning(turns):
    assert messages(session(turns, OTHER)) == []


def test_a_subagents_prompt_is_not_the_users_words():
    parent = Session().talk(1)
    agent = parent.subagent("a1")
    agent.turn("Never touch the invoices.")
    agent.compact(OTHER)
    agent.talk(1)
    assert messages(parent.lines + agent.lines) == []


def test_a_conversation_without_a_compaction_costs_no_statement_work(monkeypatch):
    monkeypatch.delattr(compactions, "extract")
    client = Client()
    client.turn("Never touch the invoices.")
    assert findings(client.talk(2).records) == []


def summarise(client, topic):
    summary = " ".join(f"Step {number} of the work on the {topic} is finished." for number in range(9))
    client.send([*client.messages, user("Summarise the conversation.")], summary)
    client.messages = []
    return summary


def test_a_prompt_that_shares_its_message_with_a_summary_is_a_statement():
    client = Client().talk(2)
    client.turn(summarise(client, "cart"), RULE)
    client.talk(1)
    client.turn(summarise(client, "checkout"), "Sort the customers.")
    (message,) = messages(client.records)
    assert RULE in message


def test_an_agent_that_sends_the_users_words_after_its_block_gets_no_warning():
    client = Client()
    client.turn(RULE)
    for _ in range(2):
        record = user_words(client.messages)
        client.swap(client.compact(summary=OTHER))
        client.turn(record, "Sort the customers.")
    assert RULE in record
    assert messages(client.records) == []
