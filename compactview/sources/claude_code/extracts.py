"""What the analysis reads of a line beyond the fields that a record's key covers. See `sessions.chunks`."""

from collections.abc import Callable

from compactview.history.messages import MID_TURN, VOICE_KEY
from compactview.history.values import Json, as_dict, as_text
from compactview.sources.claude_code import names, progress, subagents
from compactview.sources.claude_code.lines import is_by_machine
from compactview.sources.sessions.chunks import Extract

# By the type of a line, the field whose text becomes its message.
TEXT_FIELDS = {"queue-operation": "content", **names.TITLE_FIELDS}
_NOTHING = Extract({})


def extract(line: Json) -> Extract:
    extractor = _EXTRACTORS.get(as_text(line.get("type")))
    return names.added_to(extractor(line) if extractor else _NOTHING, line)


def _queue_operation(line: Json) -> Extract:
    fields = {"operation": line["operation"]} if isinstance(line.get("operation"), str) else {}
    return Extract(fields, _typed_mid_turn(line.get("content")))


def _attachment(line: Json) -> Extract:
    attachment = as_dict(line.get("attachment"))
    if attachment.get("type") != "queued_command" or is_by_machine(line) or is_by_machine(attachment):
        return _NOTHING
    is_prompt = attachment.get("commandMode", "prompt") == "prompt"
    message = _typed_mid_turn(attachment.get("prompt"))
    return Extract({}, message if is_prompt or not message else message | {VOICE_KEY: "notice"})


def _typed_mid_turn(content: object) -> Json | None:
    has_content = content and isinstance(content, str | list)
    return {"role": "user", "content": content, VOICE_KEY: MID_TURN} if has_content else None


_EXTRACTORS: dict[str, Callable[[Json], Extract]] = {
    "attachment": _attachment,
    "progress": progress.extract,
    "queue-operation": _queue_operation,
    "user": subagents.extract,
}
