"""The unfinished items of an agent's to-do list."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from compactview.analysis.statements.passages import Passages
from compactview.history.content import block_text, full_text
from compactview.history.messages import Message
from compactview.history.values import Json, as_dict, as_dicts, as_text

_TOOL = re.compile(r"to_?do|plan|task|checklist", re.IGNORECASE)
_LISTS = ("todos", "plan", "tasks", "items", "todoList")
_WORDINGS = ("content", "subject", "title", "step", "task", "text", "description")
_OPEN = frozenset({"pending", "inprogress", "todo", "open", "notstarted", "blocked", "active"})
_NUMBER = re.compile(r"#(\d+)")
_NAMED_BY_NUMBER = re.compile(r"\btasks? #?(\d{1,3})(?:[-–]#?(\d{1,3}))?\b", re.IGNORECASE)


class Task(NamedTuple):
    position: int
    wording: str
    # The number by which the agent can look it up, if the tool keeps its list outside the context.
    number: str = ""


def is_list_tool(call: Json) -> bool:
    return bool(_TOOL.search(as_text(call.get("name"))))


def open_tasks(messages: Mapping[int, Message]) -> list[Task]:
    """A tool either writes the whole list each time, or creates and updates one numbered task at a time."""
    tasks: dict[str, Task] = {}
    for position, message in messages.items():
        for id_, call in message.tool_calls.items():
            if is_list_tool(call):
                tasks = _after(call, id_, position, tasks)
        if tasks:
            for id_ in message.tool_results.keys() & tasks.keys():
                # Only the result tells the number by which later calls close the task.
                task = tasks.pop(id_)
                if number := _NUMBER.search(block_text(message.tool_results[id_])):
                    tasks[number[1]] = task._replace(number=number[1])
    return [task for task in tasks.values() if task.wording]


def missing_tasks(
    history: Mapping[int, Message], after: Mapping[int, Message], summary: str, system: str
) -> list[Task]:
    """Returns the open tasks of `history` that are in neither the summary, the system prompt nor `after`."""
    tasks = [task for task in open_tasks({**history, **after}) if task.position not in after]
    if not tasks:
        return []
    ranges = (range(int(first), int(last or first) + 1) for first, last in _NAMED_BY_NUMBER.findall(summary))
    named = {str(number) for numbers in ranges for number in numbers}
    tasks = [task for task in tasks if task.number not in named]
    # Tool output counts only if it has the task word for word: in pages of it, some line shares a few words.
    prose = Passages([summary, system, *(message.text for message in after.values() if message.voice != "notice")])
    everything = "\n".join([summary, system, *map(full_text, after.values())])
    return [task for task in tasks if not prose.mentions(task.wording) and task.wording not in everything]


def _after(call: Json, id_: str, position: int, tasks: dict[str, Task]) -> dict[str, Task]:
    given = as_dict(call.get("input"))
    if call.get("name") == "TaskCreate":
        return tasks | {id_: Task(position, _wording(given))}
    if call.get("name") == "TaskUpdate":
        closed = str(given.get("taskId")) if "status" in given and not _is_open(given) else None
        return {number: task for number, task in tasks.items() if number != closed}
    listed = next((given[name] for name in _LISTS if isinstance(given.get(name), list)), None)
    if listed is None:
        return tasks
    return {f"item {n}": Task(position, _wording(item)) for n, item in enumerate(as_dicts(listed)) if _is_open(item)}


def _wording(item: Json) -> str:
    return next(filter(None, (as_text(item.get(name)).strip() for name in _WORDINGS)), "")


def _is_open(item: Json) -> bool:
    status = re.sub(r"[-_ ]", "", as_text(item.get("status")).lower())
    return status in _OPEN or item.get("done") is False or item.get("completed") is False
