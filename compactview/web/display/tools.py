"""Describes a tool call for display: its name, its main argument, and the rest as a diff, a list or plain text.

Each `_take_*` function removes the arguments that it has rendered from the dictionary that it is given.
"""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from compactview.history.content import block_text, file_path, subject_key
from compactview.history.text import one_line
from compactview.history.values import Json, as_dict, as_text
from compactview.web.display.markup import pretty_json

_EDIT_NAMES = (("old_string", "new_string"), ("old_str", "new_str"), ("oldString", "newString"), ("oldText", "newText"))
_TODO_MARKS = {"completed": "☑", "in_progress": "▶", "pending": "☐"}
# Matching lines takes quadratic time. A longer edit shows as all of the old text, then all of the new.
_MAX_MATCHED_LINES = 300


class ToolCall(NamedTuple):
    name: str
    # The argument that best describes the call, such as its command or path.
    subject: str
    # The input that the subject leaves out.
    details: str
    # Each line of `details` starts with a diff's sign.
    is_diff: bool = False


def name_of(block: Json) -> str:
    return one_line(as_text(block.get("name")) or "tool", 80)


def describe(block: Json) -> ToolCall:
    rest = dict(as_dict(block.get("input")))
    diff = _take_diff(rest)
    body = diff or _take_todos(rest) or _take_file(rest)
    key = subject_key(rest)
    subject = rest.pop(key) if isinstance(rest.get(key), str) else ""
    shown = one_line(subject, 160)
    if shown != subject and key == "command" and not body:
        body = subject
    elif shown != subject:
        rest = {key: subject} | rest
    arguments = [f"{key}: {value if isinstance(value, str) else pretty_json(value)}" for key, value in rest.items()]
    if diff:
        arguments = [f" {line}" for argument in arguments for line in argument.split("\n")]
        shown = shown or next((one_line(line[4:], 160) for line in diff.split("\n") if line.startswith("+++ ")), "")
    return ToolCall(name_of(block), shown, "\n\n".join(filter(None, [body, "\n".join(arguments)])), bool(diff))


def describe_attachment(block: Json) -> ToolCall:
    """Describe context that the client attached by itself, such as a file, in the same form as a tool call."""
    given = dict(as_dict(block.get("attachment")))
    kind, path = as_text(given.pop("type", "")), one_line(as_text(given.pop("filename", "")))
    if kind == "compact_file_reference":
        return ToolCall("File, by name only", path, "")
    text = as_text(as_dict(as_dict(given.get("content")).get("file")).get("content")) or as_text(given.get("content"))
    return ToolCall(one_line(kind.replace("_", " ").capitalize(), 80), path, text or block_text(given))


def _take_diff(given: Json) -> str:
    for key in ("patch", "diff"):
        if isinstance(given.get(key), str):
            return as_text(given.pop(key))
    edits = given.get("edits")
    if isinstance(edits, list) and edits:
        remaining = [dict(as_dict(edit)) for edit in edits]
        diffs = [_take_edit(edit) for edit in remaining]
        if all(diffs):
            given["edits"] = remaining
            if not any(remaining):
                del given["edits"]
            return "\n@@\n".join(diffs)
    return _take_edit(given)


def _take_edit(edit: Json) -> str:
    for old, new in _EDIT_NAMES:
        if isinstance(edit.get(old), str) and isinstance(edit.get(new), str):
            texts = [as_text(edit.pop(name)) for name in (old, new)]
            return "\n".join(_diff(*(text.split("\n") if text else [] for text in texts)))
    return ""


def _diff(old: list[str], new: list[str]) -> Iterator[str]:
    is_long = max(len(old), len(new)) > _MAX_MATCHED_LINES
    changes = [("replace", 0, len(old), 0, len(new))] if is_long else SequenceMatcher(None, old, new).get_opcodes()
    for change, old_start, old_stop, new_start, new_stop in changes:
        yield from (f"{' ' if change == 'equal' else '-'}{line}" for line in old[old_start:old_stop])
        if change != "equal":
            yield from (f"+{line}" for line in new[new_start:new_stop])


def _take_todos(given: Json) -> str:
    todos = given.get("todos")
    tasks = [as_dict(todo) for todo in todos] if isinstance(todos, list) else []
    if not tasks or not all(task.get("content") and as_text(task.get("status")) in _TODO_MARKS for task in tasks):
        return ""
    del given["todos"]
    return "\n".join(f"{_TODO_MARKS[task['status']]} {task['content']}" for task in tasks)


def _take_file(given: Json) -> str:
    if file_path(given) or "path" in given:
        for key in ("content", "file_text"):
            if as_text(given.get(key)):
                return as_text(given.pop(key))
    return ""
