"""A message, and when two messages are the same.

A message has two hashes. `key` covers its exact JSON, and the archive stores it under that. `meaning` leaves out what
clients change when they send a message again, such as cache marks and thinking, and is what the analysis compares.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from typing import Any, Literal, cast, get_args

from compactview.history.typed import Typed, is_rejection, typed_in_result, typed_in_text
from compactview.history.values import Json, as_count, as_dict, as_dicts, as_text, canonical, digest, encode

Voice = Literal["human", "assistant", "tool", "system", "notice", "summary"]

# A format sets this key on a user message that it knows to be the client's own notice or summary, or to have
# been typed while the agent was working.
VOICE_KEY = "compactview_voice"
MID_TURN = "mid-turn"
# The text shown for a message whose content is no longer in the archive.
MISSING_TEXT = "[This message was purged.]"
# Stands where a gateway left a text, or the middle of one, out of its log.
NOT_LOGGED = "[... not logged ...]"
# Begins the placeholder of a text that was erased from within a message.
ERASED_PREFIX = "[erased "
# The last block of a placeholder holds what is still known of the message under this key. See `sources.purged`.
PLACEHOLDER_KEY = "compactview_purged"
BLOCK_FIELDS = ("content", "signature", "encrypted_content", "tool_changes")
TOOL_CALLS = frozenset({"tool_use", "server_tool_use", "mcp_tool_use"})
_THINKING = frozenset({"thinking", "redacted_thinking"})
_SPELLING = frozenset({"cache_control", "caller", "citations", "index"})


def block_type(block: Json) -> str:
    return as_text(block.get("type"))


def blocks_of(content: object) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else as_dicts(content)


class Message:
    """One message as recorded. It is never changed, so everything read from it is worked out once."""

    def __init__(self, body: Json, key: bytes | None = None, *, part: int | None = None, encoded: bytes = b"") -> None:
        self.body = body
        # The body as JSON, if a reader has that at hand for the archive.
        self.encoded = encoded
        self.key = key or digest(encode(body))
        self.part = part
        self.role = as_text(body.get("role"))
        self.blocks = blocks_of(body.get("content"))
        self.compaction_blocks = [block for block in self.blocks if block.get("type") == "compaction"]
        self._known_facts = [as_dict(block[PLACEHOLDER_KEY]) for block in self.blocks if PLACEHOLDER_KEY in block]

    @classmethod
    def joined(cls, pieces: Sequence["Message"]) -> "Message":
        """Joins pieces that were recorded apart. The key is their keys in a row, so it need not be stored itself."""
        if len(pieces) == 1:
            return pieces[0]
        blocks = [block for piece in pieces for block in piece.blocks]
        return cls(pieces[0].body | {"content": blocks}, b"".join(piece.key for piece in pieces))

    @property
    def block(self) -> Json | None:
        """The compaction block, if that is all this message holds."""
        return self.blocks[0] if len(self.blocks) == 1 and self.compaction_blocks else None

    @property
    def is_missing(self) -> bool:
        return any(PLACEHOLDER_KEY in block or block.get("text") == MISSING_TEXT for block in self.blocks)

    @property
    def is_shortened(self) -> bool:
        """Whether some of its prose was not logged, so that nothing can be said to be absent from it."""
        return NOT_LOGGED in self.text

    @property
    def is_for_one_turn(self) -> bool:
        return self.body.get("clear_at") == "next_user_message"

    @property
    def is_placeholder(self) -> bool:
        """Whether it is a placeholder with nothing else in it."""
        return bool(self._known_facts) and all(PLACEHOLDER_KEY in block or _is_shape(block) for block in self.blocks)

    def cut(self, measure: Literal["text", "full_text"]) -> int:
        """Returns how many characters shorter a placeholder is than its message, which can be negative."""
        cuts = (facts.get(f"{measure}_cut") for facts in self._known_facts)
        return sum(cut for cut in cuts if isinstance(cut, int) and abs(cut) < 10**10)

    @cached_property
    def text_length(self) -> int:
        return len(self.text) + self.cut("text")

    @cached_property
    def _parts(self) -> tuple["Message", ...]:
        runs = groupby(enumerate(self.blocks), lambda item: item[0] if block_type(item[1]) == "compaction" else None)
        contents = [[block for _, block in run] for _, run in runs]
        return tuple(Message(self.body | {"content": c}, self.key, part=n) for n, c in enumerate(contents))

    @property
    def parts(self) -> tuple["Message", ...]:
        """The message cut around its compaction blocks, since the model sees nothing before such a block."""
        return self._parts if len(self.blocks) > 1 and self.compaction_blocks else (self,)

    @cached_property
    def meaning(self) -> bytes:
        """A hash of the content that is the same however a client spelled the message in JSON."""
        if known_facts := self._known_facts:
            alone = len(known_facts) == len(self.parts) == 1
            named = {as_text(facts.get("meaning" if alone else "whole")) for facts in known_facts}
            if len(named) == 1 and (self.is_placeholder or len(self.parts) > 1):
                with suppress(ValueError):
                    return bytes.fromhex(named.pop())
        if self.block is not None:
            return digest("compaction", canonical(block_fields(self.block)))
        return digest(self.role, *_meaning(self.blocks, loose=self.role == "assistant"))

    @cached_property
    def voice(self) -> Voice:
        if self.is_placeholder and (voice := self._known_facts[0].get("voice")) in get_args(Voice):
            return cast(Voice, voice)
        if self.block is not None or self.body.get(VOICE_KEY) == "summary":
            return "summary"
        if self.role == "assistant":
            return "assistant"
        if self.role == "system":
            return "system"
        if self.tool_results:
            return "human" if any(part.kind in ("rejection", "answer") for part in self.typed) else "tool"
        only_notices = self.text.strip() and not self.words and all(b.get("type") == "text" for b in self.blocks)
        return "notice" if only_notices or self.body.get(VOICE_KEY) == "notice" else "human"

    @cached_property
    def typed(self) -> tuple[Typed, ...]:
        """Each part that a person typed, in order, without what the client wrapped around it."""
        mark = self.body.get(VOICE_KEY)
        if self.role != "user" or self.block is not None or mark not in (None, MID_TURN) or self.is_missing:
            return ()
        in_results = (part for id_, block in self.tool_results.items() for part in typed_in_result(_output(block), id_))
        return (*in_results, *typed_in_text(self.text, "mid-turn" if mark else "turn"))

    @cached_property
    def words(self) -> str:
        """All that a person typed in this message."""
        return "\n\n".join(part.text for part in self.typed)

    @property
    def rejected_calls(self) -> set[str]:
        """The ids of the tool calls that the person did not let run, with or without saying why."""
        return {id_ for id_, block in self.tool_results.items() if is_rejection(_output(block))}

    @property
    def failed_calls(self) -> set[str]:
        """The ids of the tool calls that were rejected or ended in an error. Such an edit wrote no file."""
        return self.rejected_calls | {id_ for id_, block in self.tool_results.items() if block.get("is_error")}

    @cached_property
    def text(self) -> str:
        """The prose: no thinking, tool input or tool output."""
        if self.block is not None:
            return as_text(self.block.get("content"))
        return "\n".join(as_text(block.get("text")) for block in self.blocks if block.get("type") == "text")

    @cached_property
    def size(self) -> int:
        """Its size in bytes of JSON. A request's preamble has no role and no blocks, so its whole body counts."""
        if self.is_placeholder:
            return sum(as_count(facts.get("size")) or 0 for facts in self._known_facts)
        return len(encode(self.blocks if self.role else self.body))

    @cached_property
    def tool_calls(self) -> dict[str, Json]:
        return {as_text(block.get("id")): block for block in self.blocks if block_type(block) in TOOL_CALLS}

    @cached_property
    def tool_results(self) -> dict[str, Json]:
        results = (block for block in self.blocks if block_type(block).endswith("tool_result"))
        return {as_text(block.get("tool_use_id")): block for block in results}


def block_fields(block: Json) -> Json:
    """Returns a compaction block without the fields that make no difference to the API."""
    return {
        name: value
        for name, value in block.items()
        if name not in ("cache_control", PLACEHOLDER_KEY) and not (name in BLOCK_FIELDS and value in (None, []))
    }


def field_hash(block: Json, name: str) -> str:
    """Returns a hash of a compaction block's text or signature, or "" if it has none. A placeholder keeps it."""
    if PLACEHOLDER_KEY in block:
        return as_text(as_dict(block[PLACEHOLDER_KEY]).get(name))
    return digest(value).hex() if (value := as_text(block.get(name))) else ""


def _output(result: Json) -> str:
    return "\n".join(as_text(block.get("text")) for block in blocks_of(result.get("content")))


def _is_shape(block: Json) -> bool:
    """Whether it only says that there was a tool call, a result or a fallback."""
    return block.keys() <= {"type", "id", "name", "input", "tool_use_id", "trigger"} and not block.get("input")


def _meaning(blocks: list[Json], *, loose: bool = False) -> Iterator[str]:
    """Yields what counts when blocks are compared. `loose` ignores white space, which clients change in replies."""
    spoken = (block for block in blocks if block_type(block) not in _THINKING)
    for kind, run in groupby(spoken, block_type):
        if kind == "text":
            text = "\n".join(as_text(b.get("text")).strip() + field_hash(b, "meaning") for b in run)
            if text := "".join(text.split()) if loose else text.strip():
                yield text
            continue
        for block in run:
            yield kind
            if kind in TOOL_CALLS:
                yield canonical([block.get("id"), block.get("name"), _without_nulls(as_dict(block.get("input")))])
            elif kind == "tool_result":
                yield as_text(block.get("tool_use_id")) + ("!" if block.get("is_error") else "")
                yield from _meaning(blocks_of(block.get("content")))
            else:
                yield canonical(_without_nulls({name: block[name] for name in block.keys() - _SPELLING}))


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_nulls(item) for name, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value
