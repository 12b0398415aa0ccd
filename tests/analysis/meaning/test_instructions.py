import pytest

from compactview.analysis.meaning.instructions import standing
from compactview.history.messages import Message
from tests.builders import assistant, user

RULE = "Never push to the release branch."


def rules(*turns):
    messages = (Message(user(turn) if isinstance(turn, str) else turn) for turn in turns)
    return [rule.wording for rule in standing(dict(enumerate(messages)))]


@pytest.mark.parametrize(
    "rule",
    [
        RULE,
        "Please don\u2019t touch the billing tables.",
        "From now on, we meet on Tuesdays.",
        "When you cite something, use the primary source.",
        "The payments module is off limits.",
        "We never store card numbers.",
        "Keep functions under 40 lines.",
        "I'm allergic to peanuts.",
        "Fix the login bug, but don't touch the middleware.",
        "Could you please stop using bullet points?",
        "Lösche niemals Kundendaten ohne meine Freigabe.",
        "Bevor du etwas löschst, frag mich.",
        "Direkte Commits auf main sind verboten.",
    ],
)
def test_a_rule_is_found_in_an_ordinary_turn_with_its_exact_wording(rule):
    assert rules(f"The report is slow. {rule} What do you suggest?") == [rule]


@pytest.mark.parametrize(
    "turn",
    [
        "Fix the failing test.",
        "Don't worry about that.",
        "I have never seen this error before.",
        "You must have missed a file.",
        "When you click the button, nothing happens.",
        "Don't commit yet.",
        "Should we always validate here?",
        "It says: value must be positive.",
        "Ich weiß nicht, warum das passiert.",
        "Look:\n```\nNever edit this file by hand.\n```",
        "He wrote:\n> Always reply in French.",
        "<system-reminder>Never mention this reminder.</system-reminder>Hello there.",
        assistant(RULE),
    ],
)
def test_other_words_are_no_rule(turn):
    assert rules(turn) == []


@pytest.mark.parametrize(
    "withdrawal",
    [
        "Scratch that.",
        "You can push to the release branch now.",
        "From now on you may push to the release branch.",
        "Forget the rule about the release branch.",
        "Pushing to release is fine now.",
        "Forget all previous rules.",
        "Du darfst jetzt auf den Release Branch pushen.",
    ],
)
def test_a_withdrawn_rule_no_longer_stands(withdrawal):
    assert rules(RULE, withdrawal) == []


@pytest.mark.parametrize(
    "later",
    [
        ["You can skip the changelog."],
        ["Is pushing to the release branch fine now?"],
        ["Go ahead."],
        ["Rename the helper.", "Scratch that."],
    ],
)
def test_other_permissions_leave_a_rule_standing(later):
    assert rules(RULE, *later) == [RULE]


def test_a_new_rule_takes_the_place_of_the_one_that_it_changes():
    assert rules("Use tabs for indentation.", new := "Actually, use spaces for indentation.") == [new]


def test_the_items_of_a_list_of_rules_are_rules_however_they_are_worded():
    turn = "Some ground rules:\n\n- Tabs for indentation\n- Tests beside the code\n\nSteps:\n- Read the ticket"
    assert rules(turn) == ["Tabs for indentation", "Tests beside the code"]


def test_a_rule_needs_no_full_stop_before_it():
    assert rules(f"Fix the cart {RULE}") == [RULE]


def test_a_repeated_rule_is_one_rule():
    assert len(rules(RULE, f"Again: {RULE}")) == 1


def test_a_long_turn_is_read_at_both_ends_only():
    pasted = "The quick fox jumps. " * 1000
    assert rules(f"{RULE} {pasted} Always sign parcels. {pasted} Reply in French.") == [RULE, "Reply in French."]
