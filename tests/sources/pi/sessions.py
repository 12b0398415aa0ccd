"""Writes the entries of a pi session."""

from datetime import UTC, datetime

MODEL = "claude-sonnet-4-5"
START = 1_780_000_000_000
SUMMARY = "## Goal\nMove the invoices to the new schema.\n\n## Progress\n- The columns are mapped."
PICTURE = {"type": "image", "mimeType": "image/png", "data": "aW1hZ2U="}


def usage(input=10, output=50, cacheRead=0, cacheWrite=0, price=15e-6, **more):
    counts = {"input": input, "output": output, "cacheRead": cacheRead, "cacheWrite": cacheWrite}
    return counts | {"cost": {"output": output * price}} | more


def _blocks(parts):
    return [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]


def tool_call(id, name="read", **arguments):
    return {"type": "toolCall", "id": id, "name": name, "arguments": arguments}


class Session:
    """Each method appends an entry to `leaf`, and returns its id."""

    def __init__(self, id="5e55-a", cwd="/home/ada/shop", start=START, **header):
        self.now, self.leaf = start, None
        self.lines = [{"type": "session", "version": 3, "id": id, "timestamp": self._tick(), "cwd": cwd} | header]

    def _tick(self):
        self.now += 1000
        return datetime.fromtimestamp(self.now / 1000, UTC).isoformat()

    def add(self, type, **fields):
        id = f"{self.now // 1000:x}"
        self.lines.append({"type": type, "id": id, "parentId": self.leaf, "timestamp": self._tick()} | fields)
        self.leaf = id
        return id

    def message(self, role, *parts, **fields):
        return self.add("message", message={"role": role, "content": _blocks(parts), "timestamp": self.now} | fields)

    def user(self, *parts):
        return self.message("user", *parts)

    def reply(self, *parts, **fields):
        defaults = {"provider": "anthropic", "model": MODEL, "usage": usage(), "stopReason": "stop"}
        return self.message("assistant", *parts, **defaults | fields)

    def fail(self, said):
        return self.reply(stopReason="error", errorMessage=said, usage=usage(0, 0))

    def result(self, id, *parts, **fields):
        return self.message("toolResult", *parts, toolCallId=id, toolName="read", isError=False, **fields)

    def turn(self, *parts, **fields):
        """Returns the id of the prompt."""
        id = self.user(*parts)
        self.reply(f"Answer {len(self.lines)}.", **fields)
        return id

    def compact(self, first_kept=None, summary=SUMMARY, **fields):
        cut = first_kept or f"{self.now // 1000:x}"
        return self.add("compaction", summary=summary, firstKeptEntryId=cut, tokensBefore=9000, **fields)

    def fork(self, id):
        fork = Session(id, start=self.now + 60_000, parentSession="/elsewhere/original.jsonl")
        fork.lines += self.lines[1:]
        fork.leaf = self.leaf
        return fork

    def truncated(self, id):
        """The copy in which OpenClaw can go on after a compaction. It starts at the cut."""
        copy = self.fork(id)
        cut = [line["id"] for line in self.lines].index(self.lines[-1]["firstKeptEntryId"])
        copy.lines[1:] = [self.lines[cut] | {"parentId": None}, *self.lines[cut + 1 :]]
        return copy

    def as_version_1(self):
        indexes = {line["id"]: index for index, line in enumerate(self.lines)}
        lines = [{name: value for name, value in self.lines[0].items() if name != "version"}]
        for line in self.lines[1:]:
            lines.append({name: line[name] for name in line if name not in ("id", "parentId", "firstKeptEntryId")})
            if "firstKeptEntryId" in line:
                lines[-1]["firstKeptEntryIndex"] = indexes[line["firstKeptEntryId"]]
        return lines
