"""A call to the model: what it was sent, what it answered and how many tokens that took. None always means unknown."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from compactview.history.contexts import Context
from compactview.history.kept_results import KeptResults
from compactview.history.messages import Message, blocks_of
from compactview.history.usage import Usage
from compactview.history.values import Json, as_count, as_dict, as_dicts, as_text, canonical, digest, public_id

DEFAULT_TRIGGER = 150_000
CLAUDE_CODE, OPENCODE, PI = "Claude Code", "OpenCode", "pi"


class Origin(NamedTuple):
    file: str
    line: int | None


class ToolCall(NamedTuple):
    # The name of the call whose reply holds it, and the id of its `tool_use` block.
    call: str
    id: str


# The API answers with these before any model has run. Others, such as `overloaded_error`, can also end a stream.
_REJECTIONS = (
    *("invalid_request_error", "authentication_error", "billing_error", "permission_error", "not_found_error"),
    *("request_too_large", "rate_limit_error"),
)


class ApiError(NamedTuple):
    status: int | None
    type: str
    code: str
    message: str

    @property
    def is_passing(self) -> bool:
        """Whether the same request may well succeed later. Without a status, the connection or the stream broke."""
        return self.status in (408, 409, 429) or (self.status or 0) >= 500 or not (self.status or self.is_refusal)

    @property
    def is_from_api(self) -> bool:
        """False for a client's own words about a call that got no answer, or only a part of one."""
        return self.type != "connection_error" and bool(self.status or self.type)

    @property
    def is_free(self) -> bool:
        """Whether the call is known to have cost nothing. Some clients keep an error's body without its status."""
        return self.status is not None or self.type in _REJECTIONS

    @property
    def is_refusal(self) -> bool:
        """Whether the API found fault with the request itself."""
        return self.status in (400, 413, 422) or (self.status is None and self.type == "invalid_request_error")


@dataclass(slots=True, kw_only=True)
class Boundary:
    """A compaction that a client made by itself and wrote down."""

    kind: Literal["summary", "failure", "clearing"]
    trigger: str = ""
    instructions: str = ""
    error: str = ""
    # The size of the context before the compaction, as the client counted it.
    tokens: int | None = None
    # The context after the compaction, which is the summary followed by the `kept` messages.
    after: Context | None = None
    kept: tuple[Message, ...] = ()
    # How many lines the client says that it kept, if none of them can be found.
    unresolved: int = 0
    # The ids of the tool calls whose results were cleared.
    cleared: frozenset[str] = frozenset()
    # The indexes in the context of any other messages that were cleared, replaced or removed. A failure has
    # some if the client cut the history although it got no summary.
    edited: tuple[int, ...] = ()
    # Whether the client asks for summaries with another system prompt and no tools, which no cache holds.
    has_own_prompt: bool = False
    # Whether the client writes down the files that it attaches again after a compaction. Older ones do not.
    records_attachments: bool = False
    # The name of the call that wrote the summary, if that was recorded.
    writer: str = ""
    # True if the summary's usage is unknown, but is part of an `UNLISTED` iteration and so of the total.
    is_in_unlisted_usage: bool = False


@dataclass(slots=True, kw_only=True, eq=False)
class Call:
    project: str
    origin: Origin
    # The sequence numbers of the records that it was read from. The first one orders calls that have no time. Of a
    # session's records only the first is listed; `sources.calls.source_records` finds them all.
    records: tuple[int, ...]
    # The sequence number of the record that holds its request and response, if they were recorded.
    exchange: int | None = None
    # Unique within the project; the public id derives from it.
    name: str
    started_at: datetime | None = None
    duration_ms: int | None = None
    label: str = ""
    user: str = ""
    # The name of the program that made the call, if it is one that people use as it is. Findings advise accordingly.
    client: str = ""
    # The title that the client gave the conversation.
    title: str = ""
    # The repository that it was made in, if its project is named after a part of its working directory.
    repository: str = ""
    tags: dict[str, str] = field(default_factory=dict)
    request_id: str = ""
    url: str = ""
    betas: tuple[str, ...] | None = None

    context: Context | None = None
    # The request's `system` and `tools`. In costs, the preamble also includes the first prompt.
    preamble: Message | None = None
    # The rest of the request.
    parameters: Json = field(default_factory=dict)

    # With its provider in front, unless that is Anthropic or unknown. See `model_names.with_provider`.
    model: str = ""
    response_id: str = ""
    reply: Message | None = None
    # The response without its content.
    response: Json = field(default_factory=dict)
    usage: Usage | None = None
    error: ApiError | None = None
    # False if no response was recorded, or its stream was cut short.
    finished: bool = True

    # True if the request was not recorded, so that `context` was rebuilt from the messages that a client wrote down.
    reconstructed: bool = False
    # True if a gateway logged it in a shape of its own, which may lack the system prompt or parts of a message.
    is_abridged: bool = False
    # The ids by which the client knows this call's conversation. A forked or resumed session has several.
    sessions: tuple[str, ...] = ()
    # The subagent that made the call, if it was not the main agent.
    agent: str = ""
    # On a subagent's first call, the tool call that started the subagent.
    started_by: ToolCall | None = None
    # How many subagents its reply started whose calls were not recorded.
    unrecorded_subagents: int = 0
    # True if the source says which call this one continues, so that it need not be inferred from the messages.
    names_parent: bool = False
    # The name of that call. It is empty for the first call of an agent.
    follows: str = ""
    # False if `context` is known to lack messages.
    complete: bool = True
    writes_summary: bool = False
    # The messages that a client wrote down after this call, if it is the last: no call has read them.
    trailing: tuple[Message, ...] = ()
    # Set if this stands for a compaction that a client wrote down without its API call. The reply is the summary.
    boundary: Boundary | None = None

    # The results that were kept when text was removed. Read them through `kept_results`.
    kept: KeptResults | None = None
    # If its text is unavailable, the `request_meaning` that it had before.
    original_request_meaning: bytes | None = None

    @property
    def kept_results(self) -> KeptResults | None:
        """None for a later call that repeats the response id: it gets another name, and the results are not its."""
        return self.kept if self.kept and self.kept.call == self.name else None

    @property
    def text_is_unavailable(self) -> bool:
        """Whether only the figures of this call are left, without its messages."""
        return self.original_request_meaning is not None

    @property
    def is_unanswered(self) -> bool:
        """Whether this is no call at all, but only holds the messages of a session that got no reply."""
        return self.reconstructed and not (self.reply or self.boundary or self.usage or self.error or self.response_id)

    @property
    def is_recorded(self) -> bool:
        """False for a client's compaction whose API call left no usage behind, and for a session without a reply."""
        return self.usage is not None or self.error is not None or not (self.boundary or self.is_unanswered)

    @property
    def id(self) -> str:
        return public_id(self.project, self.name)

    @property
    def stop_reason(self) -> str:
        return as_text(self.response.get("stop_reason"))

    @property
    def thread_parent(self) -> str:
        return as_text(as_dict(self.parameters.get("thread")).get("previous_message_id"))

    @property
    def system(self) -> str:
        prompt = self.preamble.body.get("system") if self.preamble else None
        return "\n".join(as_text(block.get("text")).strip() for block in blocks_of(prompt))

    @property
    def edits(self) -> list[Json]:
        return as_dicts(as_dict(self.parameters.get("context_management")).get("edits"))

    @property
    def threshold_edit(self) -> Json | None:
        return next((edit for edit in self.edits if as_text(edit.get("type")).startswith("compact_")), None)

    @property
    def trigger(self) -> int | None:
        """The context size at which this request asks for a threshold compaction."""
        edit = self.threshold_edit
        if edit is None:
            return None
        return as_count(as_dict(edit["trigger"]).get("value")) if edit.get("trigger") else DEFAULT_TRIGGER

    @property
    def applied_edits(self) -> list[Json]:
        return as_dicts(as_dict(self.response.get("context_management")).get("applied_edits"))

    @property
    def asks_for_summary(self) -> bool:
        """Whether this is an on-demand compaction request, as far as what was recorded shows."""
        if self.context is not None:
            return self.parameters.get("compaction") is not None
        if self.reply is None:
            return False
        if self.reply.blocks:
            return any(block.get("signature") for block in self.reply.compaction_blocks)
        return self.usage is not None and all(entry.type == "compaction" for entry in self.usage.iterations)

    @property
    def request_meaning(self) -> bytes:
        """A hash that is the same however a client spelled the request. It is empty if the request is unknown."""
        if self.context is None or self.original_request_meaning is not None:
            return self.original_request_meaning or b""
        return digest(self.context.meaning, self.thread_parent, canonical(self.parameters.get("compaction")))
