"""Prints the CPU time that importing a megabyte of each source takes, against Claude Code's transcripts.

Every source holds the same made-up sessions. LiteLLM and the raw bodies repeat the history in each call, so the time
per call is given too. The time that the program needs to start, measured on a session of one step, is taken off.
"""

import argparse
import json
import os
import platform
import random
import sqlite3
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import commands

Json = dict[str, Any]
MB = 1_000_000
MODEL = "claude-sonnet-4-6"
FOLDER = "/home/dev/shop"
STEPS, STEPS_PER_TURN, STEPS_PER_COMPACTION = 120, 6, 48


class Step(NamedTuple):
    """One call, with what came just before and after it. A text that it does not have is empty."""

    id: str
    at: int
    summary: str
    prompt: str
    reply: str
    result: str
    context: int

    @property
    def time(self) -> str:
        return datetime.fromtimestamp(self.at, UTC).isoformat()

    @property
    def blocks(self) -> list[Json]:
        call = {"type": "tool_use", "id": f"toolu_{self.id}", "name": "read", "input": {"path": self.id}}
        return [_text(self.reply), *[call] * bool(self.result)]

    @property
    def result_block(self) -> Json:
        return {"type": "tool_result", "tool_use_id": f"toolu_{self.id}", "content": self.result}

    @property
    def response(self) -> Json:
        usage = {"input_tokens": 10, "cache_read_input_tokens": self.context, "output_tokens": 100}
        message = {"id": f"msg_{self.id}", "type": "message", "role": "assistant", "model": MODEL}
        stop_reason = "tool_use" if self.result else "end_turn"
        return message | {"content": self.blocks, "stop_reason": stop_reason, "usage": usage}


def steps_of(session: int, count: int) -> list[Step]:
    chance = random.Random(session)

    def words(length: int, is_present: bool = True) -> str:
        return "".join(chance.choices("etaoinshr  " * 8 + ".", k=length)) if is_present else ""

    return [
        Step(
            id=f"{session:012}{number:012}",
            at=1_780_000_000 + 10 * (session * STEPS + number),
            summary=words(4000, number > 0 and number % STEPS_PER_COMPACTION == 0),
            prompt=words(200, number % STEPS_PER_TURN == 0),
            reply=words(300),
            result=words(3000, (number + 1) % STEPS_PER_TURN != 0),
            context=5000 + 900 * (number % STEPS_PER_COMPACTION),
        )
        for number in range(count)
    ]


def claude_code(folder: Path, session: str, steps: list[Step]) -> None:
    lines: list[Json] = []

    def add(step: Step, kind: str, **fields: Any) -> None:
        ids = {"uuid": f"{session[:-6]}{len(lines):06}", "parentUuid": lines[-1]["uuid"] if lines else None}
        shared = {"sessionId": session, "cwd": FOLDER, "version": "2.1.200", "isSidechain": False}
        lines.append({"type": kind, "timestamp": step.time} | ids | shared | fields)

    for step in steps:
        if step.summary:
            boundary = {"parentUuid": None, "logicalParentUuid": lines[-1]["uuid"]}
            add(step, "system", subtype="compact_boundary", compactMetadata={"trigger": "auto"}, **boundary)
            add(step, "user", message=_user(_text(step.summary)), isCompactSummary=True)
        if step.prompt:
            add(step, "user", message=_user(_text(step.prompt)))
        for block in step.blocks:
            add(step, "assistant", message=step.response | {"content": [block]})
        if step.result:
            add(step, "user", message=_user(step.result_block))
    _append(folder / f"{session}.jsonl", lines)


def pi(folder: Path, session: str, steps: list[Step]) -> None:
    lines: list[Json] = [{"type": "session", "version": 3, "id": session, "cwd": FOLDER}]

    def add(step: Step, kind: str, **fields: Any) -> None:
        ids = {"id": f"{len(lines):08}", "parentId": lines[-1]["id"] if len(lines) > 1 else None}
        lines.append({"type": kind, "timestamp": step.time} | ids | fields)

    for step in steps:
        if step.summary:
            add(step, "compaction", summary=step.summary, firstKeptEntryId=f"{len(lines):08}", tokensBefore=50_000)
        if step.prompt:
            add(step, "message", message=_user(_text(step.prompt)))
        call = {"type": "toolCall", "id": step.id, "name": "read", "arguments": {"path": step.id}}
        reply = {"role": "assistant", "content": [_text(step.reply), *[call] * bool(step.result)]}
        reply |= {"provider": "anthropic", "model": MODEL, "responseId": f"msg_{step.id}"}
        usage = {"input": 10, "output": 100, "cacheRead": step.context, "cacheWrite": 0}
        add(step, "message", message=reply | {"usage": usage, "stopReason": "toolUse" if step.result else "stop"})
        if step.result:
            add(step, "message", message={"role": "toolResult", "toolCallId": step.id, "content": [_text(step.result)]})
    _append(folder / f"{session}.jsonl", lines)


def opencode(folder: Path, session: str, steps: list[Step]) -> None:
    session, row = f"ses_{session}", "id TEXT PRIMARY KEY, time_created INTEGER, time_updated INTEGER"
    with closing(sqlite3.connect(folder / "opencode.db")) as database, database:
        database.executescript(f"""
            CREATE TABLE IF NOT EXISTS session ({row}, parent_id TEXT, directory TEXT, version TEXT);
            CREATE TABLE IF NOT EXISTS message ({row}, session_id TEXT, data TEXT);
            CREATE TABLE IF NOT EXISTS part ({row}, session_id TEXT, message_id TEXT, data TEXT);
            CREATE INDEX IF NOT EXISTS by_session ON message (session_id, time_created, id);
            CREATE INDEX IF NOT EXISTS by_message ON part (message_id, id);
        """)
        start = steps[0].at * 1000
        database.execute("INSERT INTO session VALUES (?, ?, ?, NULL, ?, '1.19.5')", [session, start, start, FOLDER])
        asked_by = ""
        for step in steps:
            for index, (info, parts) in enumerate(_opencode_messages(step)):
                id, at = f"msg_{step.id}{index}", step.at * 1000 + index
                asked_by = id if info["role"] == "user" else asked_by
                data = json.dumps(info | {"parentID": asked_by, "time": {"created": at, "completed": at + 1}})
                database.execute("INSERT INTO message VALUES (?, ?, ?, ?, ?)", [id, at, at, session, data])
                rows = [(f"{id}{n}", at, at, session, id, json.dumps(part)) for n, part in enumerate(parts)]
                database.executemany("INSERT INTO part VALUES (?, ?, ?, ?, ?, ?)", rows)


def _opencode_messages(step: Step) -> Iterator[tuple[Json, list[Json]]]:
    tokens = {"input": 10, "output": 100, "reasoning": 0, "cache": {"read": step.context, "write": 0}}
    reply = {"role": "assistant", "providerID": "anthropic", "modelID": MODEL, "tokens": tokens, "finish": "stop"}
    start, finish = {"type": "step-start"}, {"type": "step-finish", "tokens": tokens}
    if step.summary:
        yield {"role": "user"}, [{"type": "compaction", "auto": True}]
        yield reply | {"summary": True, "mode": "compaction"}, [start, _text(step.summary), finish]
    if step.prompt:
        yield {"role": "user"}, [_text(step.prompt)]
    state = {"status": "completed", "input": {"path": step.id}, "output": step.result}
    tool = {"type": "tool", "tool": "read", "callID": step.id, "state": state}
    yield reply, [start, _text(step.reply), *[tool] * bool(step.result), finish]


def litellm(folder: Path, session: str, steps: list[Step]) -> None:
    def payload(step: Step, messages: list[Json]) -> Json:
        function = {"name": "read", "arguments": json.dumps({"path": step.id})}
        calls = [{"id": f"toolu_{step.id}", "type": "function", "function": function}] * bool(step.result)
        choice = {"finish_reason": "stop", "message": {"role": "assistant", "content": step.reply, "tool_calls": calls}}
        usage = {"prompt_tokens": 10 + step.context, "cache_read_input_tokens": step.context, "completion_tokens": 100}
        response = {"id": f"msg_{step.id}", "choices": [choice], "usage": usage}
        logged = {"id": step.id, "call_type": "anthropic_messages", "model": MODEL, "startTime": step.at}
        return logged | {"messages": messages, "response": response}

    _append(folder / "payloads.jsonl", (payload(*call) for call in _requests(steps)))


def raw_bodies(folder: Path, session: str, steps: list[Step]) -> None:
    for step, messages in _requests(steps):
        names = {"request_file": f"{uuid.uuid4()}.request.json", "response_file": f"req_{step.id}.response.json"}
        metadata = {"user_id": json.dumps({"session_id": session})}
        _append(folder / names["request_file"], [{"model": MODEL, "messages": messages, "metadata": metadata}])
        _append(folder / names["response_file"], [step.response])
        _append(folder / "index.jsonl", [{"timestamp": step.time, "session_id": session} | names])


def _requests(steps: list[Step]) -> Iterator[tuple[Step, list[Json]]]:
    messages: list[Json] = []
    for step in steps:
        if step.summary:
            writer = step._replace(id=f"{step.id}s", at=step.at - 5, reply=step.summary, result="")
            yield writer, [*messages, _user(_text("Write a summary of this conversation."))]
            messages = [_user(_text(step.summary))]
        messages = messages + [_user(_text(step.prompt))] * bool(step.prompt)
        yield step, messages
        messages = [*messages, {"role": "assistant", "content": step.blocks}]
        messages += [_user(step.result_block)] * bool(step.result)


def _text(words: str) -> Json:
    return {"type": "text", "text": words}


def _user(block: Json) -> Json:
    return {"role": "user", "content": [block]}


def _append(path: Path, lines: Iterable[Json]) -> None:
    with path.open("a") as file:
        file.writelines(json.dumps(line) + "\n" for line in lines)


Writer = Callable[[Path, str, list[Step]], None]
WRITERS: dict[str, Writer] = {
    "Claude Code": claude_code,
    "pi": pi,
    "OpenCode": opencode,
    "LiteLLM": litellm,
    "Raw API bodies": raw_bodies,
}


def measure(write: Writer, sessions: list[list[Step]], rounds: int) -> tuple[float, float]:
    """Returns the megabytes that the sessions take, and the CPU seconds of their import."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "input")
        folder.mkdir()
        for steps in sessions:
            write(folder, str(uuid.uuid4()), steps)
        costs = (commands.compactview(Path(scratch, f"home {n}"), "import", folder) for n in range(rounds))
        return commands.size(folder) / MB, min(cost.cpu for cost in costs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=40, help=f"each has {STEPS} calls")
    parser.add_argument("--rounds", type=int, choices=range(1, 10), default=3, help="each time is the best of these")
    given = parser.parse_args()
    sessions = [steps_of(number, STEPS) for number in range(given.sessions)]
    print(f"Machine: {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| Source | MB | CPU ms per MB | Against Claude Code | CPU ms per call |\n|---|---|---|---|---|")
    baseline = 0.0
    for name, write in WRITERS.items():
        size, cpu = measure(write, sessions, given.rounds)
        milliseconds = 1000 * (cpu - measure(write, [steps_of(0, 1)], given.rounds)[1])
        rate, per_call = milliseconds / size, milliseconds / (given.sessions * STEPS)
        baseline = baseline or rate
        print(f"| {name} | {size:.0f} | {rate:.0f} | {rate / baseline:.2f}× | {per_call:.2f} |", flush=True)


if __name__ == "__main__":
    main()
