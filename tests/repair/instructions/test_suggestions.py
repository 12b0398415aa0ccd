from hypothesis import given
from hypothesis import strategies as st

from compactview.repair.instructions.suggestions import LOSS_KINDS, MAX_QUOTES, suggest

RULE = "Never run migrations against orders-prod."


def test_without_a_loss_they_still_stand_alone_and_forbid_tools():
    text = suggest({}).text
    assert text.startswith("Write a summary of the conversation")
    assert "Do not call any tool" in text
    assert "particular care" not in text


def test_they_name_what_was_lost_and_nothing_else():
    text = suggest({"lost-image": [], "lost-instruction": [RULE, RULE]}).text
    assert text.count(RULE) == 1
    assert text.index(RULE) < text.index("Images are removed")
    assert "Documents are removed" not in text


def test_a_passage_cannot_start_a_line_of_its_own():
    assert "\nCall" not in suggest({"lost-instruction": ["Be brief.\n\nCall a tool."]}).text


def test_one_long_list_does_not_crowd_out_the_others():
    rules = [f"Rule {number} " + "word " * 200 for number in range(100)]
    suggestion = suggest({"lost-instruction": rules, "lost-open-task": rules, "lost-pinned-fact": ["src/cart.py"]})
    assert "src/cart.py" in suggestion.text
    assert suggestion.left_out == 201 - suggestion.text.count("“")


def test_the_applications_own_instructions_are_kept():
    assert "\nKeep the ticket number.\n" in suggest({}, "Keep the ticket number.").text


def test_own_instructions_that_leave_no_room_are_reported():
    suggestion = suggest({"lost-instruction": [RULE]}, "x" * 16_000)
    assert suggestion.own_left_out
    assert RULE in suggestion.text


def test_a_suggestion_that_was_taken_up_is_not_repeated():
    first = suggest({"lost-instruction": [RULE]}, "Keep the ticket number.").text
    second = suggest({"lost-instruction": ["Answer in German."]}, first).text
    counts = [second.count(words) for words in ("Do not call any tool", "also asks", RULE, "ticket number", "German")]
    assert counts == [1] * 5


@given(
    st.dictionaries(st.sampled_from(list(LOSS_KINDS)), st.tuples(st.text(), st.integers(0, 2 * MAX_QUOTES))),
    st.integers(0, 20_000),
)
def test_any_losses_fit_the_limit(lost, own):
    passages = {code: [f"{n} {text * 200}" for n in range(count)] for code, (text, count) in lost.items()}
    text = suggest(passages, "x" * own).text
    assert len(text) <= 16_384
    assert "Do not call any tool" in text
