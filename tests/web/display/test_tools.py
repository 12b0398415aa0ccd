import pytest

from compactview.history.text import clean
from compactview.web.display.tools import describe


def call(**arguments):
    return describe({"name": "tool", "input": arguments})


@pytest.mark.parametrize(
    "edit",
    [
        {"old_string": "a\nb", "new_string": "a\nc"},
        {"old_str": "a\nb", "new_str": "a\nc"},
        {"edits": [{"old_string": "a\nb", "new_string": "a\nc"}]},
        {"patch": " a\n-b\n+c"},
    ],
)
def test_an_edit_is_a_diff_under_its_path(edit):
    assert call(path="cart.py", **edit) == ("tool", "cart.py", " a\n-b\n+c", True)


def test_a_long_command_keeps_its_lines_and_its_other_arguments():
    assert call(command="cd src\nmake", timeout=5).details == "cd src\nmake\n\ntimeout: 5"


def test_a_written_file_stands_under_its_path():
    assert call(command="create", path="a.py", file_text="x\ny")[1:3] == ("a.py", "x\ny\n\ncommand: create")


def test_todos_are_a_list():
    todos = [{"content": "Read", "status": "completed"}, {"content": "Fix", "status": "pending"}]
    assert call(todos=todos).details == "☑ Read\n☐ Fix"


@pytest.mark.parametrize("name", ["todos", "edits", "patch", "old_string", "command"])
def test_an_argument_of_unexpected_shape_is_shown_as_it_is(name):
    assert "4711" in call(**{name: [{"status": [4711]}]}).details


def test_terminal_codes_are_dropped():
    assert clean("\x1b[1;31mFAILED\x1b[0m \x1b]0;title\x07[0m]") == "FAILED [0m]"
