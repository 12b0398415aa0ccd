import pytest

from compactview.history.notices import own_words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("<system-reminder>Note</system-reminder>\nFix it", "Fix it"),
        ("<system-reminder>Cut short", ""),
        ("What does <system-reminder> mean here?", "What does <system-reminder> mean here?"),
        ("[Request interrupted by user for tool use]", ""),
        ("[Request interrupted by user]\nUse the other file", "Use the other file"),
        ("<command-name>/review</command-name><command-args>the cart</command-args>", "/review the cart"),
        ("<command-name>/model</command-name><command-args>opus</command-args>", ""),
        (
            "<command-name>/cost</command-name>\n  <command-message>cost</command-message>\n"
            "<command-args></command-args>\n<local-command-stdout>$2</local-command-stdout>\nSort the list.",
            "Sort the list.",
        ),
        ("/compact keep the plan", ""),
        ("<local-command-stdout>Compacted</local-command-stdout>", ""),
        ("<system_instruction>\nYou run inside Acme.\n</system_instruction>\n\nFix it", "Fix it"),
        ('<build-monitor-event id="4">Red</build-monitor-event>', ""),
        ("Fix it\n<workspace_info>\n3 files\n</workspace_info>", "Fix it"),
        ("<session_context>Linux</session_context>\n<user_query>Fix it</user_query>", "Fix it"),
        ("<task-notification>Done</task-notification>\nThe result is in /tmp/a.out", ""),
        ("<job-notification>Done</job-notification>\nSee /tmp/a.out\n\nNow ship it", "Now ship it"),
        ("Operation stopped by hook: the tree is dirty", ""),
        ("PreToolUse:Bash hook error: not allowed", ""),
        ("Base directory for this skill: /skills/pdf\n\nAlways use pdftotext.", ""),
        ("Implement the following plan:\n\n# Cart\n\nNever round early.", ""),
        ("Implement the following plan:\n\n# Cart\n\nUser feedback on this plan: skip step 2", "skip step 2"),
        ("[Image #2]", ""),
    ],
)
def test_only_a_persons_words_are_left(text, words):
    assert own_words(text) == words


@pytest.mark.parametrize(
    "text",
    [
        "<div>\n<p>Hi</p>\n</div>\nCentre this",
        "<date-picker>May</date-picker>\nWhy is it blank?",
        "<acceptance_criteria>\nNo new tables\n</acceptance_criteria>",
        "<event-list>x</event-list> renders twice",
        "This fails to parse:\n<session-config>\n30\n</session-config>",
        "Strip `<system-reminder>x</system-reminder>` from the log",
        "Implement the following plan: first the tests, then the code",
        "Stop hook says hello, but nothing runs",
    ],
)
def test_markup_and_phrases_that_a_person_typed_stay(text):
    assert own_words(text) == text
