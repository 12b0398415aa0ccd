import subprocess
import sys

import pytest

from compactview.analysis.statements import ranking
from compactview.analysis.statements.extraction import extract
from compactview.history.messages import Message
from tests.builders import assistant, user

LOG = "12:00:01 worker started\nNever close this window\n12:00:09 worker stopped"


def statements(*messages):
    return extract(enumerate(Message(user(each) if isinstance(each, str) else each) for each in messages))


def texts(*messages):
    return [statement.text for statement in statements(*messages)]


def tool_exchange(name, given, result):
    call = {"type": "tool_use", "id": "toolu_1", "name": name, "input": given}
    return assistant(call), user({"type": "tool_result", "tool_use_id": "toolu_1", "content": result})


@pytest.mark.parametrize(
    ("turn", "expected"),
    [
        ("The cart is slow. Leave the tax code alone!", ["The cart is slow.", "Leave the tax code alone!"]),
        ("Hm, odd. Try the other index first.", ["Hm, odd. Try the other index first."]),
        ("Fix the login, but never alter cookies.", ["Fix the login", "but never alter cookies."]),
        ("Two things:\n- rename the flag\n- add a test", ["Two things:", "rename the flag", "add a test"]),
        ("Wrap prices in <b>bold</b> tags", ["Wrap prices in <b>bold</b> tags"]),
        ("请不要删除这些表格。", ["请不要删除这些表格。"]),
    ],
)
def test_a_turn_is_listed_by_sentence(turn, expected):
    assert texts(turn) == expected


@pytest.mark.parametrize("turn", ["yes", "OK, go ahead!", "B)", "1+2", "/review", "ja, bitte", "👍"])
def test_a_bare_assent_is_left_out(turn):
    assert texts(turn) == []


@pytest.mark.parametrize(
    "paste",
    [
        LOG,
        "```\nNever close this window\n```",
        "<document>\nNever close this window.\n</document>",
        "> Never close this window",
        "queue: never ready\nqueue: giving up now",
        'Traceback (most recent call last):\n  File "a.py", line 1\nValueError: never do that',
        "\n".join([LOG] * 2000),
        "order_id never null cart/items paid total_due open " * 40,
        "[1/2] Never close this window\n[Shop Worker] It has stopped",
        "\nRefunds skip the ledger\n\nHigh Severity\n\nA refund is never booked. The total is then wrong.",
        "\n_⚠️ Potential issue_\n\nA refund is never booked.",
    ],
    ids=["log", "fence", "tags", "quotation", "prefix", "traceback", "huge", "data", "progress", "review", "bot"],
)
def test_pasted_text_is_left_out_and_the_words_around_it_are_not(paste):
    assert texts(f"It broke once more:\n{paste}\n\nleave the worker as it is") == [
        "It broke once more:",
        "leave the worker as it is",
    ]


@pytest.mark.parametrize("opening", ["Here's what I get", "the full stack trace:", "Hier ist die Ausgabe:"])
def test_words_that_only_introduce_a_paste_are_left_out_with_it(opening):
    assert texts(f"The worker keeps stopping. {opening}\n{LOG}") == ["The worker keeps stopping."]


@pytest.mark.parametrize("opening", ["Never log this:", "Only errors:", "Here is the format to use:", "See the logs"])
def test_an_introduction_that_says_more_is_listed(opening):
    assert texts(f"{opening}\n{LOG}") == [opening]


def test_a_turn_of_one_line_introduces_no_paste():
    assert texts("Here is the error") == ["Here is the error"]


@pytest.mark.parametrize(
    "turn",
    [
        "The status line shows ⎿ waiting for the worker all day, so leave the queue alone",
        "It broke again at 12:00:09 and we should not restart the worker",
        'In my copy the file has `"mode": "fast",` and that must stay',
    ],
)
def test_a_sentence_that_quotes_a_little_output_is_typed(turn):
    assert texts(turn) == [turn]
    assert texts("12:00:09 the worker has stopped and will not be started again") == []


@pytest.mark.parametrize(
    "turn",
    [
        "High severity\n- Never drop a refund",
        "High severity:\nNever drop a refund",
        "Never drop a refund, please\n\nLow Severity\n\nThe total is wrong.",
    ],
)
def test_a_person_may_grade_things_too(turn):
    assert any("Never drop a refund" in text for text in texts(turn))


def test_a_review_comment_without_marks_ranks_lowest_unless_it_holds_a_rule():
    comment = "The bookRefund helper only rounds the net amount, which leaves a cent behind. Consider Decimal instead."
    found = statements(f"keep the old API: {comment} The same holds for the invoice totals.")
    assert [each.rank for each in found] == [ranking.DECISION, ranking.SETTLED, ranking.SETTLED]
    assert statements(f"{comment} Never change the stored amounts.")[-1].rank == ranking.RULE
    assert statements(f"{comment} I have seen it in two of the invoices.")[1].rank == ranking.DECISION


def test_a_long_paragraph_that_names_many_files_is_still_typed():
    paragraph = "".join(f"Look at /srv/shop/cart/step_{n}.py and at tests/test_{n}.py too. " for n in range(20))
    assert texts(f"{paragraph}Never edit the generated ones.")[-1] == "Never edit the generated ones."


def test_a_plan_is_left_out_but_a_section_of_rules_is_not():
    filler = "The importer reads each row and checks it. " * 40
    assert texts(f"Here it is:\n# Plan\n{filler}\n## Steps\n- Never skip a row") == []
    assert texts(f"# Task\n{filler}\n## Rules\n- Never skip a row") == ["Never skip a row"]


def test_a_reply_comes_with_the_question_and_a_new_request_does_not():
    asking = assistant("Both work. Shall I add Redis? It is quick.")
    found = statements(asking, "no, the second one", asking, "Rename the billing tables")
    assert [statement.context for statement in found] == ["Shall I add Redis?", ""]


OPTIONS = "There are two ways.\n\n**A) Cache the totals**\n**B) Stream the rows**\n\nWhich do you prefer?"


@pytest.mark.parametrize("turn", ["B", "b.", "no, the second one", "I think B, it is simpler", "Let's try option b"])
def test_a_choice_comes_with_the_option_that_it_names(turn):
    (found,) = statements(assistant(OPTIONS), turn)
    assert (found.text, found.context) == (turn, "Which do you prefer? B) Stream the rows")


@pytest.mark.parametrize(
    ("reply", "turn", "context"),
    [
        ("1. Sorted\n2. Renamed\n\n1. Tests\n2. Docs\n\nWhich first?", "go with 2", "Which first? 2. Docs"),
        ("1. Sorted\n2. Renamed", "Try 2 workers for the export", ""),
        ("Shall I add the index? Or both?", "no, leave the schema", "Shall I add the index? Or both?"),
        ("I would drop [the view](https://example.com/v).\n```\n✅", "no, keep the view", "I would drop the view."),
        ("1. Sorted\n2. Renamed\nWhat next?", "2. Add a test for the export", "What next?"),
        ("Done. I can:\n- Keep it\n- Add it to git", "no, leave the file", "I can: - Keep it - Add it to git"),
        ("The tests pass.", "commit this", ""),
    ],
)
def test_a_context_says_something_or_is_left_out(reply, turn, context):
    assert statements(assistant(reply), turn)[0].context == context


def test_a_rejected_edit_is_named_by_its_file():
    result = "The user doesn't want to proceed with this tool use. To say how, the user said:\nnot in this file"
    edit = {"replace_all": False, "file_path": "shop/cart.py", "old_string": "a", "new_string": "b"}
    assert statements(*tool_exchange("Edit", edit, result))[0].context == "Rejected: Edit shop/cart.py"


def test_a_rejected_plan_is_named_by_its_title():
    result = "The user doesn't want to proceed with this tool use. To say how, the user said:\nleave out the cache"
    plan = {"allowedPrompts": [{"tool": "Bash", "prompt": "run tests"}], "plan": "# Faster exports\n\nFirst, measure."}
    assert (
        statements(*tool_exchange("ExitPlanMode", plan, result))[0].context == "Rejected: ExitPlanMode Faster exports"
    )


def test_an_answer_comes_with_its_question_even_if_it_is_one_word():
    result = 'User has answered your questions: "Drop the old table?"="Yes"'
    (found,) = statements(*tool_exchange("AskUserQuestion", {}, result))
    assert (found.text, found.context, found.position) == ("Yes", "Drop the old table?", 1)


def test_feedback_comes_with_the_rejected_call():
    result = "The user doesn't want to proceed with this tool use. To say how, the user said:\nnot on this branch"
    (found,) = statements(*tool_exchange("Bash", {"command": "git push"}, result))
    assert (found.text, found.context) == ("not on this branch", "Rejected: Bash git push")


def test_what_was_said_twice_is_listed_at_its_latest_place():
    assert [each.position for each in statements("Use tabs here", "Rename the flag", "use tabs here!")] == [1, 2]


@pytest.mark.parametrize(
    ("text", "level"),
    [
        ("Never touch the invoices table.", ranking.RULE),
        ("oh, and don't squash anything on this branch", ranking.RULE),
        ("When you add a route, add a test.", ranking.RULE),
        ("Lösche niemals die Tabellen.", ranking.RULE),
        ("keep that out of the repo!", ranking.DECISION),
        ("I'd rather have one table", ranking.DECISION),
        ("I have never seen this page.", ranking.REMARK),
        ("That causes the cart to always show zero.", ranking.REMARK),
        ("Remember to always sort the rows.", ranking.RULE),
        ("If it grows in the future, split it.", ranking.REMARK),
        ("In future, sort the rows.", ranking.RULE),
        ("The job ran, but no mail was sent.", ranking.REMARK),
        ("Test it, but no mocks.", ranking.DECISION),
        ("Don't deploy it yet.", ranking.REMARK),
        ("Why is it never cached?", ranking.QUESTION),
        ("commit and push", ranking.SETTLED),
        ("open a draft PR for it", ranking.SETTLED),
        ("here is the whole log:", ranking.SETTLED),
        ("Before you build this, look at the old exporter.", ranking.REMARK),
    ],
)
def test_ranks(text, level):
    assert ranking.rank(text) == level


@pytest.mark.parametrize(
    ("later", "stands"),
    [
        ("Scratch that.", False),
        ("You may touch the invoices table now.", False),
        ("Forget the cache idea.", True),
        ("Don't forget the invoices table.", True),
    ],
)
def test_what_was_taken_back_gets_the_lowest_rank(later, stands):
    assert statements("Never touch the invoices table.", later)[0].rank == (ranking.RULE if stands else ranking.SETTLED)


@pytest.mark.slow
def test_extraction_imports_nothing_heavy():
    script = "import sys, compactview.analysis.statements.extraction; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "compactview.analysis.statements.pastes" in modules
    assert {"django", "numpy", "pydantic", "detect_secrets", "anthropic", "fastembed"}.isdisjoint(modules)


TRACE = "ERROR the oven did not answer\n    at heat (oven.js:4:2)"


@pytest.mark.parametrize(
    ("turn", "expected"),
    [
        (f"The build broke.\ncargo build --release\n{TRACE}", ["The build broke."]),
        (f"Failed to open '/etc/oven.toml'\n{TRACE}", []),
        (f"Could not heat up: RangeError: Too hot\n{TRACE}", []),
        (f"look at this one ada@mill:~/oven$ ./heat --all\n{TRACE}", ["look at this one"]),
        (f"git hooks are off limits\n{TRACE}", ["git hooks are off limits"]),
        (f"Cannot sign in since Monday\n{TRACE}", ["Cannot sign in since Monday"]),
        ("Nice work on the timer.\ngit push origin main", ["Nice work on the timer.", "git push origin main"]),
    ],
)
def test_commands_and_error_messages_are_left_out_only_beside_other_output(turn, expected):
    assert texts(turn) == expected


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        (" can we stop retrying after that", ["can we stop retrying after that"]),
        (" <- why is it so slow?", ["why is it so slow?"]),
        (" (see what is wrong in the report)", []),
        (' prompt="can you heat the oven"', []),
    ],
)
def test_words_at_the_end_of_a_pasted_line_are_listed(ending, expected):
    assert texts(f"12:00:01 worker started\n12:00:09 worker gave up{ending}") == expected


def test_a_piece_of_the_reply_ranks_lowest_if_it_is_copied_to_ask_about_it():
    copied = "Use the second oven only for rye loaves."
    reply = assistant("Two ideas. Use the **second** oven only\nfor rye loaves.")
    assert statements(reply, f"{copied}\nWhat would that cost?")[0].rank == ranking.SETTLED
    assert statements(reply, copied)[0].rank == ranking.DECISION


def test_a_review_comment_goes_on_in_its_further_paragraphs():
    first = "The heatOven function reads its limit once at the start, " + "and keeps that value for hours " * 3 + "too."
    found = statements(f"{first}\n\nUse readLimit() on each pass instead.\n\nI only want the small fix.")
    assert [each.rank == ranking.SETTLED for each in found] == [True, True, False]
