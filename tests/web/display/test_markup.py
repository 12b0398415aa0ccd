from compactview.web.display.markup import without_marks


def test_a_line_keeps_the_words_and_drops_the_marks():
    assert without_marks("## Task\nFix **`load_cart`**,\n2 * 3").split() == ["Task", "Fix", "load_cart,", "2", "*", "3"]
