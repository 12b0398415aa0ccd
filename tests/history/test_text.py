import pytest

from compactview.history.text import whole_words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The key\nis short", "The key is short"),
        ("The key is abcdef-123456", "The key is…"),
        ("The key is abcd and more", "The key is abcd…"),
        ("abcdef-123456-abcdef", "…"),
    ],
)
def test_a_shortened_text_keeps_no_part_of_a_word(text, expected):
    assert whole_words(text, 16) == expected
