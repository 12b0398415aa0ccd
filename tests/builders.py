"""A scripted client that writes exchange-log records, and short ways to analyse them.

    client = Client()
    client.talk(3)
    block = client.compact()
    client.swap(block, keep=2)
    client.turn("And now?", context=900)
    assert compaction(client.records)["kind"] == "keep-tail"

`client.messages` is the history, and a test may change it as it likes. `send` takes any list of messages.
"""

import io
import json
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from itertools import count

from compactview.analysis.pipeline import Analysis
from compactview.analysis.report import report
from compactview.reports import json_report
from compactview.sources.calls import read_calls
from compactview.sources.reader import Reader
from compactview.store.derive.pending import Analyst
from compactview.store.ingest.importing import Importer
from compactview.store.models import ImportedFile

# $3 a million tokens in, $15 out.
MODEL = "claude-sonnet-4-6"
START = datetime(2026, 6, 1, 9, tzinfo=UTC)
THRESHOLD = {"edits": [{"type": "compact_20260112", "trigger": {"type": "input_tokens", "value": 50_000}}]}
_clients = count(1)


def text(words):
    return {"type": "text", "text": words}


def _blocks(parts):
    return [text(part) if isinstance(part, str) else part for part in parts]


def user(*parts):
    return {"role": "user", "content": _blocks(parts)}


def assistant(*parts):
    return {"role": "assistant", "content": _blocks(parts)}


def system(words, **fields):
    return {"role": "system", "content": words, **fields}


def image(data="aW1hZ2U="):
    return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}


def document(title="Price list"):
    return {"type": "document", "title": title, "source": {"type": "text", "media_type": "text/plain", "data": title}}


def usage(input=1000, output=100, cache_read=0, cache_write=0, **fields):
    """Top-level usage, or with `type=` one iteration."""
    cache = {"cache_read_input_tokens": cache_read, "cache_creation_input_tokens": cache_write}
    return {"input_tokens": input, "output_tokens": output, **cache, **fields}


class Client:
    """Calls are a minute apart; `start=None` leaves them undated. `fields`, such as `project`, go on every record."""

    def __init__(self, name=None, *, start=START, **fields):
        self.name = name or f"client{next(_clients)}"
        self.now = start
        self.fields = fields
        # Sent with every request.
        self.parameters = {"model": MODEL, "max_tokens": 4096}
        self.messages = []
        self.records = []

    def send(self, messages=None, reply=None, *, context=1000, used=None, stop_reason="end_turn", **parameters):
        """One call, which leaves the history alone. `reply` is a string or a list of blocks. Returns the record."""
        if reply is None:
            reply = f"This is answer {self._next} to {self.name}, in words that no other call has used."
        response = {
            "id": f"msg_{self._next}",
            "type": "message",
            "role": "assistant",
            "model": parameters.get("model", self.parameters["model"]),
            "content": _blocks([reply] if isinstance(reply, str) else reply),
            "stop_reason": stop_reason,
            "usage": used or usage(context),
        }
        return self._record(messages, parameters, response=response)

    def fail(self, messages=None, *, status=529, message="Overloaded", code=None, **parameters):
        error = {"type": "invalid_request_error" if status == 400 else "api_error", "message": message}
        if code:
            error["details"] = {"error_code": code}
        return self._record(messages, parameters, status=status, response={"type": "error", "error": error})

    def answer(self, reply=None, **options):
        """Sends the history as it is, and adds the reply to it."""
        record = self.send(None, reply, **options)
        self.messages.append(assistant(*deepcopy(record["response"]["content"])))
        return record

    def turn(self, *parts, reply=None, **options):
        self.messages.append(user(*parts or [f"Question {self._next}?"]))
        return self.answer(reply, **options)

    def talk(self, turns, **options):
        for _ in range(turns):
            self.turn(**options)
        return self

    def use_tool(self, *result, name="search", arguments=None, **options):
        """Two calls: a turn that the model answers with a tool call, and the result with its answer."""
        call = {"type": "tool_use", "id": f"toolu_{self._next}", "name": name, "input": arguments or {}}
        self.turn(reply=[call], stop_reason="tool_use", **options)
        content = _blocks(result or [f"Result {self._next}"])
        return self.turn({"type": "tool_result", "tool_use_id": call["id"], "content": content}, **options)

    def compact(self, messages=None, *, summary=None, stop_reason="compaction", context=2000, **parameters):
        """Asks for a summary and returns its block. With any other stop reason, none comes back."""
        block = self._block(summary) | {"signature": f"sig_{self._next}"} if stop_reason == "compaction" else None
        used = usage(0, 0, iterations=[usage(context, 200, type="compaction")])
        parameters = {"compaction": {"type": "summarize"}} | parameters
        self.send(messages, [block] if block else [], used=used, stop_reason=stop_reason, **parameters)
        return block

    def swap(self, block, keep=0):
        """Replaces the history with the block and the last `keep` messages."""
        self.messages = [assistant(block), *self.messages[len(self.messages) - keep :]]

    def threshold(self, *parts, summary=None, paused=False, failed=False, context=500):
        """A turn in whose response the API compacts. The client keeps its whole history. Returns the block."""
        block = {"type": "compaction", "content": None} if failed else self._block(summary)
        iterations = [usage(60_000, 200, type="compaction"), *([] if paused else [usage(context, type="message")])]
        self.turn(
            *parts,
            reply=[block] if paused else [block, f"Answer {self._next} to {self.name} carries on from the summary."],
            used=(usage(0, 0) if paused else usage(context)) | {"iterations": iterations},
            stop_reason="compaction" if paused else "end_turn",
            context_management=THRESHOLD,
        )
        return block

    @property
    def _next(self):
        return f"{self.name}_{len(self.records) + 1}"

    def _block(self, summary):
        return {"type": "compaction", "content": summary or f"Summary {self._next} of the work so far."}

    def _record(self, messages, parameters, **outcome):
        request = self.parameters | parameters | {"messages": self.messages if messages is None else messages}
        record = deepcopy(self.fields | {"request": request} | outcome)
        if self.now is not None:
            record |= {"started_at": self.now.isoformat(), "duration_ms": 2000}
            self.now += timedelta(minutes=1)
        self.records.append(record)
        return record


def log(records):
    return b"".join(json.dumps(record).encode() + b"\n" for record in records)


def reviews(records, name="log.jsonl"):
    reader = Reader(io.BytesIO(log(records)), name)
    projects = {}
    for number, record in enumerate(reader, 1):
        record.sequence = record.origin.line or number
        projects.setdefault(record.project, []).append(record)
    assert reader.problems == []
    return [review for found in projects.values() for review in Analysis(read_calls(found)).reviews]


def check(records, name="log.jsonl"):
    """What `compactview check --json` prints for these records."""
    return report(reviews(records, name), [])


def compactions(records):
    return [found for conversation in check(records)["conversations"] for found in conversation["compactions"]]


def compaction(records):
    (only,) = compactions(records)
    return only


def findings(records):
    return [found for conversation in check(records)["conversations"] for found in conversation["findings"]]


def codes(records):
    return [finding["code"] for finding in findings(records)]


def archive(records, name="log.jsonl", **labels):
    """Imports the records and leaves their analysis pending. `labels` are `project` and `user`."""
    return Importer(**labels).read(io.BytesIO(log(records)), ImportedFile(name=name))


def store(records, name="log.jsonl", **labels):
    """Imports and analyses the records, and returns the report of the whole store."""
    archive(records, name, **labels)
    Analyst().settle()
    return json_report.report()


def placeless(report):
    """A report without its file positions."""
    report = deepcopy(report)
    for conversation in report["conversations"]:
        for finding in conversation["findings"]:
            del finding["file"], finding["line"]
    return report
