"""Turns OpenCode's sessions and messages into the lines that are archived.

A message becomes one line for each Messages API message in it, since a tool part holds a call and its result together.
OpenCode changes a message after it has written it, so each line states the `revision` of its message, and the highest
counts. Each also names the `previous` message, since undoing a turn deletes messages that were already paid for.
"""

import re
from collections.abc import Iterator

from compactview.history.messages import MISSING_TEXT
from compactview.history.values import BadRecord, Json, as_dict, as_dicts, as_text
from compactview.sources.credentials import scrub
from compactview.sources.sessions.converted import MESSAGE, notice, summary, text, tool_result, without

# The key that holds the kind of line: session, prompt, notice, compaction, reply or result.
KIND = "opencode"
# `opencode export --sanitize` writes this in place of every text.
_REDACTED = re.compile(r"\[redacted:[\w-]+:\w+\]")
_DEFAULT_TITLE = re.compile(r"(?:New|Child) session - \d{4}-")
_IDS = ("id", "sessionID", "messageID")


def session_line(info: Json, messages: list[Json]) -> Json:
    """Takes only what is needed, since a shared session's address gives access to it. `messages` are the first ones."""
    directory, title = _words(info.get("directory"), ""), _words(info.get("title"), "")
    below = as_text(info.get("path"))
    roots = [_words(as_dict(message.get("path")).get("root"), "") for message in messages]
    if below and directory.replace("\\", "/").endswith(below):
        roots.insert(0, directory[: -len(below) - 1])
    return {
        KIND: "session",
        "sessionID": info["id"],
        "parentID": info.get("parentID"),
        "version": info.get("version"),
        "updated": as_dict(info.get("time")).get("updated"),
        # Outside a repository, the root is that of the file system.
        "cwd": next((root for root in roots if len(root) > len("C:/")), directory),
        MESSAGE: notice([text(title)]) if title and not _DEFAULT_TITLE.match(title) else None,
    }


def is_unfinished(info: Json) -> bool:
    return info.get("role") == "assistant" and not as_dict(info.get("time")).get("completed") and not info.get("error")


def message_lines(session: str, info: Json, parts: list[Json], previous: str) -> list[Json]:
    if info.get("role") not in ("user", "assistant") or not as_text(info.get("id")):
        raise BadRecord("a message has no id or no role")
    parts = [without(part, *_IDS) for part in parts]
    states = [as_dict(part.get("state")) for part in parts]
    texts = [*(part.get("text") for part in parts), *(state.get("output") for state in states)]
    revision = [
        not any(_REDACTED.fullmatch(words) for words in texts if isinstance(words, str)),
        not is_unfinished(info),
        sum("compacted" in as_dict(state.get("time")) for state in states),
        len(parts),
        any("tail_start_id" in part for part in parts),
    ]
    shared = {
        "sessionID": session,
        "id": info["id"],
        "previous": previous,
        "revision": revision,
        "created": as_dict(info.get("time")).get("created"),
    }
    lines = _user_lines(info, parts) if info["role"] == "user" else _assistant_lines(info, parts)
    return [shared | {"index": index} | line for index, line in enumerate(lines)]


def _user_lines(info: Json, parts: list[Json]) -> Iterator[Json]:
    """What OpenCode added to the person's words, such as the text of a file that they named, is a line of its own."""
    typed: list[Json] = []
    added: list[Json] = []
    left = []
    for part in parts:
        if part.get("type") == "text" and not part.get("ignored"):
            blocks = [text(words)] if (words := _words(part.get("text"))) else []
            (added if part.get("synthetic") else typed).extend(blocks)
            part = without(part, "text")
        elif part.get("type") == "file" and (block := _file(part)):
            typed.append(block)
            part = without(part, "url")
        elif part.get("type") == "subtask":
            added.append(text("The following tool was executed by the user"))
        left.append(part)
    # A user message's `summary` lists the files that changed during its turn, and is written again after each step.
    rest = {"info": without(info, *_IDS, "summary"), "parts": left}
    yield rest | {KIND: "prompt", MESSAGE: {"role": "user", "content": typed} if typed else None}
    if added:
        yield {KIND: "notice", MESSAGE: notice(added)}
    if request := next((part for part in parts if part.get("type") == "compaction"), None):
        yield {KIND: "compaction", "compaction": request}


def _assistant_lines(info: Json, parts: list[Json]) -> Iterator[Json]:
    steps = _steps(parts)
    for step in steps:
        finish = next((part for part in step if part.get("type") == "step-finish"), {})
        own = without(info, *_IDS, "error", "system")
        if step is steps[-1] and info.get("error"):
            own["error"] = _error(info["error"])
        pairs = [_reply_block(part) for part in step]
        blocks = [block for block, _ in pairs if block]
        body: Json | None = {"role": "assistant", "content": blocks} if blocks else None
        if info.get("summary") is True:
            body = summary("\n\n".join(block["text"] for block in blocks if block["type"] == "text"))
        yield {
            KIND: "reply",
            "info": own,
            # A message's own figures are those of its last step.
            "tokens": finish.get("tokens") or (info.get("tokens") if len(steps) == 1 else None),
            "finish": finish.get("reason") or (info.get("finish") if step is steps[-1] else None),
            "has_begun": any(part.get("type") in ("step-start", "step-finish") for part in step),
            "retries": [_error(part.get("error")) for part in step if part.get("type") == "retry"],
            "parts": [left for _, left in pairs if left.get("type") != "retry"],
            MESSAGE: body,
        }
        yield from (_result_line(part) for part in step if part.get("type") == "tool")


def _steps(parts: list[Json]) -> list[list[Json]]:
    """Returns the parts of each call. Early releases put all the calls of a turn into one message."""
    steps: list[list[Json]] = [[]]
    has_finished = False
    for part in parts:
        if has_finished and part.get("type") in ("step-start", "step-finish"):
            steps.append([])
            has_finished = False
        steps[-1].append(part)
        has_finished = has_finished or part.get("type") == "step-finish"
    return steps


def _reply_block(part: Json) -> tuple[Json | None, Json]:
    """Returns the part's block, if it has one, and what is left of the part."""
    match part.get("type"):
        case "text" if words := _words(part.get("text")):
            return text(words), without(part, "text")
        case "reasoning" if words := _words(part.get("text")):
            return {"type": "thinking", "thinking": words}, without(part, "text")
        case "tool":
            given = as_dict(as_dict(part.get("state")).get("input"))
            block = {"type": "tool_use", "id": as_text(part.get("callID")), "name": part.get("tool"), "input": given}
            return block, without(part, "state")
    return None, part


def _result_line(part: Json) -> Json:
    state = as_dict(part.get("state"))
    metadata = as_dict(state.get("metadata"))
    # What a command had printed when it was interrupted goes to the model as if it had ended.
    partial = metadata.get("output") if metadata.get("interrupted") is True else None
    output = state.get("output") if state.get("status") == "completed" else partial
    is_error = not isinstance(output, str)
    words = _words(state.get("error")) or "[Tool execution was interrupted]" if is_error else _words(output)
    files = filter(None, map(_file, as_dicts(state.get("attachments"))))
    left = without(state, "input", "output", "error", "attachments")
    if metadata.get("output") == output:
        left["metadata"] = without(metadata, "output")
    return {
        KIND: "result",
        "callID": as_text(part.get("callID")),
        "compacted": as_dict(state.get("time")).get("compacted"),
        "subagent": metadata.get("sessionId") if part.get("tool") == "task" else None,
        "state": left,
        MESSAGE: tool_result(as_text(part.get("callID")), [text(words), *files], is_error=is_error),
    }


def _file(part: Json) -> Json | None:
    """Returns None for a text file or a folder, whose content OpenCode sends in a text part instead."""
    mime, url = as_text(part.get("mime")), _words(part.get("url"), "")
    if mime in ("text/plain", "application/x-directory") or not url:
        return None
    source = {"type": "url", "url": url}
    if url.startswith("data:"):
        source = {"type": "base64", "media_type": mime, "data": url.partition(",")[2]}
    if mime.startswith("image/"):
        return {"type": "image", "source": source}
    return {"type": "document", "source": source, "title": as_text(part.get("filename")) or mime}


def _error(error: object) -> Json:
    """Leaves out the response's headers and the request's address, which may hold credentials."""
    data = as_dict(as_dict(error).get("data"))
    said = scrub(as_text(data.get("message")))
    return {"name": as_dict(error).get("name"), "status": data.get("statusCode"), "message": said}


def _words(value: object, redacted: str = MISSING_TEXT) -> str:
    return redacted if _REDACTED.fullmatch(words := as_text(value)) else words


def milliseconds(time: object) -> float:
    """Returns one of OpenCode's times as a number that can be compared, or 0 if there is none."""
    return time if isinstance(time, int | float) else 0
