"""The answers: replies, summaries, threads and usage."""

import json
import threading
import uuid
from collections import deque
from dataclasses import dataclass, field

from tests.fake_api import validation
from tests.fake_api.validation import Refusal, blocks, digest

MODEL = "claude-opus-5-5"
WITHOUT_COMPACTION = ("claude-haiku-4-5", "claude-opus-4-5")


@dataclass
class Reply:
    """How one call is answered."""

    text: str | None = None
    tool: str | None = None
    tool_input: dict = field(default_factory=dict)
    content: list | None = None  # whole blocks, in place of text and tool
    stop_reason: str | None = None
    summary: str | None = None  # used if this call compacts
    no_summary: str | None = None  # the stop reason of a compaction that fails
    extra: dict = field(default_factory=dict)  # further fields of the message

    status: int | None = None  # an error; the code alone implies its status
    error_code: str | None = None
    error_message: str = "A scripted error."

    headers: dict = field(default_factory=dict)
    gzip: bool = False
    delay: float = 0  # seconds before the headers
    pause: float = 0  # seconds between events
    hold: threading.Event | None = None  # a stream waits for this after its first event, a body before its headers
    cut_after: int | None = None  # the connection is closed after this many events; 0 is before any answer


def tokens(value):
    return len(json.dumps(value)) // 4


class Model:
    def __init__(self, threads_compact):
        self.replies = deque()
        self._threads_compact = threads_compact
        self._threads = {}
        self._continued = set()
        self._cache = set()

    def answer(self, body, betas):
        """The status, the body and the scripted reply. A request that is refused uses up no reply."""
        reply = Reply()
        try:
            whole = self._resolve(body)
            validation.validate(whole, whole["messages"], betas)
            reply = self.replies.popleft() if self.replies else reply
            if reply.status or reply.error_code:
                raise Refusal(reply.error_message, reply.error_code, reply.status)
        except Refusal as refusal:
            return refusal.status, refusal.body, reply
        nonce = uuid.uuid4().hex[:20]
        message = {"id": f"msg_{nonce}", "type": "message", "role": "assistant", "model": body["model"]}
        message |= {"stop_sequence": None, "stop_details": None}
        message |= (self._summarize if body.get("compaction") else self._converse)(whole, reply, nonce)
        if thread := body.get("thread"):
            self._continued.add(thread.get("previous_message_id"))
            history = [*whole["messages"], {"role": "assistant", "content": message["content"]}]
            self._threads[message["id"]] = whole | {"messages": history}
        return 200, message | reply.extra, reply

    def expire_threads(self):
        self._threads.clear()

    def _resolve(self, body):
        if not (thread := body.get("thread")):
            return body
        if not self._threads_compact and (body.get("compaction") or body.get("context_management")):
            raise Refusal("thread: this request cannot be part of a thread", "thread_unsupported_request")
        if thread["type"] == "create":
            return body
        if not (parent := self._threads.get(thread["previous_message_id"])):
            raise Refusal("thread: not found", "thread_not_found", 404)
        if thread["previous_message_id"] in self._continued:
            raise Refusal("thread: this message was already continued", "thread_already_continued")
        inherited = {name: parent[name] for name in ("system", "tools") if name in parent}
        return body | inherited | {"messages": parent["messages"] + body["messages"]}

    def _summarize(self, body, reply, nonce):
        block = {"type": "compaction", "content": _summary(reply, nonce)}
        if changes := validation.of_type(body["messages"], "tool_addition", "tool_removal"):
            block["tool_changes"] = changes
        block["signature"] = validation.sign(block, nonce)
        content = [] if reply.no_summary else [block]
        return {
            "content": content,
            "stop_reason": reply.no_summary or "compaction",
            "usage": _usage([self._iteration("compaction", body, body["messages"], content)]),
        }

    def _converse(self, body, reply, nonce):
        messages, edit = validation.effective(body["messages"]), validation.threshold_edit(body)
        content, iterations = [], []
        if edit and tokens([body.get("tools"), body.get("system"), messages]) > validation.trigger(edit):
            content = [{"type": "compaction", "content": None if reply.no_summary else _summary(reply, nonce)}]
            iterations = [self._iteration("compaction", body, messages, content)]
            if edit.get("pause_after_compaction"):
                stop_reason = "refusal" if reply.no_summary == "refusal" else "compaction"
                return {"content": content, "stop_reason": stop_reason, "usage": _usage(iterations)}
            messages = validation.effective([*messages, {"role": "assistant", "content": content}])
        said = reply.content
        if said is None:
            text = reply.text or f"That step is finished and I have noted its result for later, as number {nonce}."
            said = [{"type": "text", "text": text}]
            if reply.tool:
                said.append({"type": "tool_use", "id": f"toolu_{nonce}", "name": reply.tool, "input": reply.tool_input})
        calls_tool = any(block["type"] == "tool_use" for block in said)
        return {
            "content": content + said,
            "stop_reason": reply.stop_reason or ("tool_use" if calls_tool else "end_turn"),
            "usage": _usage([*iterations, self._iteration("message", body, messages, said)]),
        }

    def _iteration(self, kind, body, messages, output):
        """Reads the longest cached prefix, and writes up to the last breakpoint."""
        parts = [*(body.get("tools") or []), *blocks({"content": body.get("system") or []})]
        parts += [block for message in messages for block in blocks(message)]
        key, size, prefixes, marked = body["model"], 0, {}, {}
        for part in parts:
            plain = {name: value for name, value in part.items() if name != "cache_control" and value is not None}
            key, size = digest([key, plain]), size + tokens(plain)
            prefixes[key] = size
            if part.get("cache_control") or (body.get("cache_control") and part is parts[-1]):
                marked[key] = size
        cached = max(marked.values(), default=0)
        read = max((size for key, size in prefixes.items() if key in self._cache and size <= cached), default=0)
        self._cache.update(marked)
        return {
            "type": kind,
            "input_tokens": size - cached,
            "output_tokens": tokens(output),
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": cached - read,
        }


def _summary(reply, nonce):
    # Letters only, so that it does not read as a hash that the summariser invented.
    word = nonce.translate(str.maketrans("0123456789abcdef", "ghijklmnopqrstuv"))
    return reply.summary or f"The user and the assistant worked through several steps of the task {word}."


def _usage(iterations):
    names = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    totals = {name: sum(entry[name] for entry in iterations if entry["type"] == "message") for name in names}
    return totals | {"service_tier": "standard", "iterations": iterations}


def model_info(name):
    supported = {"supported": not name.startswith(WITHOUT_COMPACTION)}
    capabilities = {
        "compaction": supported | {"summarize": supported},
        "context_management": {"supported": True, validation.THRESHOLD_EDIT: supported},
    }
    return {
        "type": "model",
        "id": name,
        "display_name": name,
        "created_at": "2026-01-01T00:00:00Z",
        "lifecycle": "active",
        "max_input_tokens": 1_000_000,
        "capabilities": capabilities,
    }
