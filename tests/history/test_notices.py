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
        ("/compact keep the plan", ""),
        ("<local-command-stdout>Compacted</local-command-stdout>", ""),
    ],
)
def test_only_a_persons_words_are_left(text, words):
    assert own_words(text) == words
