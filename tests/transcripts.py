"""A scripted Claude Code session that writes transcript lines, and the same as an Agent SDK stream.

    session = Session().talk(2)
    session.compact(keep=session.lines[-2:])
    session.turn("And now?")
    assert compaction(session.lines)["messages_kept"] == 2

Each line continues `session.tip`, which a test may move. Keyword arguments become fields of the line.
"""

import io
from datetime import timedelta
from itertools import count

from compactview.analysis.pipeline import Analysis
from compactview.sources.calls import read_calls
from compactview.sources.reader import Reader
from tests.builders import MODEL, START, log, text, usage

_numbers = count(1)


class Session:
    def __init__(self, **fields):
        self.fields = {"sessionId": f"session-{next(_numbers)}", "cwd": "/home/dev/shop", "version": "2.1.200"} | fields
        self.lines = []
        self.tip = None
        self.now = START

    def add(self, type, **fields):
        self.now += timedelta(seconds=1)
        line = {"type": type, "uuid": f"{next(_numbers):08}", "parentUuid": self.tip, "timestamp": self.now.isoformat()}
        self.lines.append(line := line | self.fields | fields)
        self.tip = line["uuid"]
        return line

    def say(self, content, **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def reply(self, block="Done.", *, id=None, used=None, stop_reason="end_turn", model=MODEL, **fields):
        message = {"id": id or f"msg_t{next(_numbers)}", "role": "assistant", "model": model}
        message |= {"content": [text(block) if isinstance(block, str) else block], "stop_reason": stop_reason}
        return self.add("assistant", message=message | {"usage": used or usage()}, **fields)

    def turn(self, prompt, **options):
        self.say(prompt)
        return self.reply(f"Re {prompt}", **options)

    def talk(self, turns):
        for number in range(1, turns + 1):
            self.turn(f"Q{number}")
        return self

    def call_tool(self, tool, name="Read", id=None, **arguments):
        return self.reply({"type": "tool_use", "id": tool, "name": name, "input": arguments}, id=id)

    def result(self, tool, **fields):
        return self.say([{"type": "tool_result", "tool_use_id": tool, "content": "Output"}], **fields)

    def attach(self, type, **attachment):
        return self.add("attachment", attachment={"type": type} | attachment)

    def queue(self, operation, content=None):
        self.now += timedelta(seconds=1)
        line = {"type": "queue-operation", "operation": operation, "timestamp": self.now.isoformat()}
        self.lines.append(line | {"sessionId": self.fields["sessionId"]} | ({"content": content} if content else {}))

    def boundary(self, *, keep=(), trigger="auto", **metadata):
        if keep:
            metadata["preservedMessages"] = {"uuids": [line["uuid"] for line in keep]}
        metadata = {"trigger": trigger, "preTokens": 100_000, "postTokens": 7} | metadata
        return self.add(
            "system", subtype="compact_boundary", parentUuid=None, logicalParentUuid=self.tip, compactMetadata=metadata
        )

    def compact(self, summary="Summary", **options):
        boundary = self.boundary(**options)
        self.say(summary, isCompactSummary=True)
        return boundary

    def command(self, arguments="", name="compact"):
        return self.say(f"<command-name>/{name}</command-name>\n<command-args>{arguments}</command-args>")

    def fork(self):
        fork = Session()
        fork.lines = [line | fork.fields for line in self.lines]
        fork.tip, fork.now = self.tip, self.now + timedelta(hours=1)
        return fork

    def subagent(self, name):
        agent = Session(**self.fields, isSidechain=True, agentId=name)
        agent.now = self.now
        return agent

    def report_progress(self, line, tool):
        """A `progress` line that repeats a line of the subagent which this tool call started."""
        inner = {name: line[name] for name in ("type", "uuid", "timestamp", "message")}
        data = {"type": "agent_progress", "agentId": line["agentId"], "message": inner}
        return self.add("progress", data=data, parentToolUseID=tool)

    def end_turn(self, own, total, model=MODEL):
        """A stream's `result` line. `total` is the running input and output."""
        totals = {model: {"inputTokens": total[0], "outputTokens": total[1]}}
        return self.add("result", usage=own, modelUsage=totals, parentUuid=None)

    @property
    def stream(self):
        """The lines as the SDK gives them: no parents and no prompts."""
        names = {"sessionId": "session_id", "compactMetadata": "compact_metadata", "isCompactSummary": "isSynthetic"}
        return [
            {names.get(name, name): value for name, value in line.items() if "arentUuid" not in name}
            for line in self.lines
            if line["type"] != "user" or line.get("isCompactSummary") or isinstance(line["message"]["content"], list)
        ]


def read(*files):
    records = [r for number, lines in enumerate(files) for r in Reader(io.BytesIO(log(lines)), f"{number}.jsonl")]
    for sequence, record in enumerate(records):
        record.sequence = sequence
    return records


def calls(*files):
    return read_calls(read(*files))


def conversation(*files):
    (review,) = Analysis(calls(*files)).reviews
    return review.conversation


def outline(call):
    """Each message of the call's context as its text, or as the ids of its tool calls or results."""
    return [
        message.text or " ".join([*message.tool_calls, *(f"{tool} done" for tool in message.tool_results)])
        for message in call.context.messages()
    ]
