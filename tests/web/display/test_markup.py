from compactview.web.display.markup import markdown_to_text


def test_a_line_keeps_the_words_and_drops_the_marks():
    assert markdown_to_text("## Task\nFix **`load_cart`**,\n2 * 3").split() == [
        "Task",
        "Fix",
        "load_cart,",
        "2",
        "*",
        "3",
    ]
