import pytest

from tests.builders import findings
from tests.transcripts import Session

OFFER = "archive every invoice older than a year"


def session_with_offer(*, records_attachments=True):
    session = Session()
    if records_attachments:
        session.attach("date_change")
    session.say("wich invoices can we get rid of?")
    session.reply(f"If you agree, answer: {OFFER}.")
    return session


def claims(session, summary):
    session.compact(summary)
    session.talk(1)
    return [found["message"] for found in findings(session.lines) if found["code"] == "unsourced-claim"]


def listing(*items):
    return "\n".join(
        ["6. All user messages:", *(f"   - {item}" for item in items), "", "7. Pending Tasks:", '   - "Tax"']
    )


@pytest.mark.parametrize("records_attachments", [True, False])
@pytest.mark.parametrize("summary", [f'The user confirmed: "{OFFER}"', listing(f'"{OFFER}"'), listing(OFFER)])
def test_the_assistants_words_are_not_the_users(summary, records_attachments):
    assert claims(session_with_offer(records_attachments=records_attachments), summary) == [
        f"The summary gives the assistant's own words as the user's: “{OFFER}”"
    ]


def test_a_listed_message_that_nobody_typed():
    (message,) = claims(session_with_offer(), listing('**Message 2**: "Email the customers too"'))
    assert message.endswith("that nobody typed: “Email the customers too”")


def test_a_message_that_is_listed_again_as_implied():
    session = session_with_offer()
    session.turn("ok")
    (message,) = claims(session, listing('"ok"', '"ok" (implied by the silence)'))
    assert message.endswith("that it only takes to be implied: “ok”")


@pytest.mark.parametrize(
    "item",
    [
        '"Which invoices can we get rid of?"',
        '"wich invoices... [followed by a long table of customers and amounts]"',
        "Asked about old billing documents",
        '"/model" (a command)',
        '"[Request interrupted by user]"',
        '"Your task is to create a detailed summary of the conversation"',
    ],
)
def test_corrections_omissions_paraphrases_and_the_clients_lines_are_no_inventions(item):
    assert claims(session_with_offer(), listing(item)) == []


WORDS = "leave the Danish shop alone"


@pytest.mark.parametrize(
    "result",
    [
        f"The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n{WORDS}",
        f'User has answered your questions: "Which shops?"="{WORDS}"',
    ],
)
def test_rejections_and_answers_were_typed(result):
    session = session_with_offer()
    session.call_tool("toolu_1")
    session.say([{"type": "tool_result", "tool_use_id": "toolu_1", "content": result}])
    session.reply()
    assert claims(session, listing(f'"{WORDS}"')) == []


def test_words_in_a_file_were_not_typed():
    session = session_with_offer()
    session.call_tool("toolu_1")
    session.say([{"type": "tool_result", "tool_use_id": "toolu_1", "content": f"NOTE: {WORDS}"}])
    session.reply()
    assert len(claims(session, listing(f'"{WORDS}"'))) == 1


def test_a_mid_turn_message_and_a_turn_before_an_earlier_compaction_were_typed():
    session = session_with_offer()
    session.attach("queued_command", prompt=WORDS)
    session.reply()
    session.compact("Old invoices were listed.")
    session.talk(1)
    assert claims(session, listing(f'"{WORDS}"', '"wich invoices can we get rid of?"')) == []
