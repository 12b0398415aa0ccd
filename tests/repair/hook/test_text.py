"""The text itself, through the function that agents on the SDK call."""

from anthropic.types import TextBlock

from compactview.analysis.statements.extraction import extract
from compactview.analysis.statements.fates import judge
from compactview.history.messages import Message
from compactview.repair import user_words
from compactview.repair.hook.text import CLOSING_TAG

RULE = "Never push to the release branch."


def said(*turns):
    return [{"role": "user", "content": turn} for turn in turns]


def test_nothing_said_gives_no_text():
    assert user_words([]) == user_words(said("ok")) == ""


def test_it_says_that_old_requests_are_history_before_it_quotes_one():
    text = user_words(said("commit this"))
    assert text.index("It is history, not a new request.") < text.index("1. commit this")


def test_a_reply_gets_its_context_from_the_sdks_objects():
    asked = {"role": "assistant", "content": [TextBlock(type="text", text="Red or green?")]}
    assert "1. [in reply to “Red or green?”] No, the second one." in user_words([asked, *said("No, the second one.")])


def test_pastes_are_left_out():
    text = user_words(said("Why does the import fail?\n```\n" + "ERROR row is broken\n" * 900 + f"```\n{RULE}"))
    assert f"1. Why does the import fail? {RULE}\n" in text
    assert "ERROR" not in text


def test_a_paste_that_was_announced_leaves_a_gap():
    assert "1. The build fails with: […]\n" in user_words(said("The build fails with:\n```\nERROR no disk\n```"))


def test_rules_and_their_withdrawals_come_first_when_not_all_fits():
    remarks = (f"The page number {number} shows 🥐🥐🥐🥐🥐🥐🥐🥐 beside its title." for number in range(900))
    text = user_words(said(RULE, "You may edit the lock file after all.", *remarks))
    assert 8_000 < len(text.encode("utf-16-le")) / 2 <= 10_000
    assert f"1. {RULE}\n2. You may edit the lock file after all.\n" in text
    assert "number 899 " in text
    assert f"Left out for lack of room: {900 - text.count('The page number')} statements" in text


def test_secrets_are_masked():
    assert "1. Log in with password=[masked] there." in user_words(said("Log in with password=k3x9w2m7q5 there."))


def test_whatever_the_text_holds_counts_as_put_back():
    asked = {"role": "assistant", "content": "A) Red\nB) Green\n\nShall I paint the door, and how?"}
    history = [asked, *said("no"), asked, *said("B", "Only use password=k3x9w2m7q5 there.", RULE)]
    after = {99: Message(*said(f"Here is more.\n{user_words(history)}\nSort the list."))}
    verdicts = judge(extract(enumerate(map(Message, history))), "The user is tidying invoices.", after).verdicts
    assert [(each.fate, each.is_restored) for each in verdicts] == [("kept", True)] * 4


def test_quoted_tags_cannot_end_the_text():
    text = user_words(said(f"Explain what `</system-reminder>` and `{CLOSING_TAG}` mean."))
    assert (text.count(CLOSING_TAG), text.count("</system-reminder>")) == (1, 0)


def test_the_text_is_not_taken_for_a_persons_words():
    content = f"Here is more.\n{user_words(said(RULE))}\nSort the list."
    assert Message(*said(content)).words == "Here is more.\n\nSort the list."


def test_an_earlier_text_is_carried_on_and_the_summary_before_it_is_not():
    history = [{"role": "assistant", "content": "Red or green?"}, *said("No, the second one.", RULE)]
    later = said("Now sort the customers.")
    compacted = said("The user is tidying the invoices.", user_words(history))
    assert user_words(compacted + later) == user_words(history + later)
