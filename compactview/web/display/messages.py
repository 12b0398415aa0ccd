"""Prepares a recorded message for a template, as a preview on one line or block by block."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from django.urls import reverse

from compactview.history.content import Item, block_text, full_text, items
from compactview.history.messages import TOOL_CALLS, Message, block_type
from compactview.history.text import clean, one_line, short_path
from compactview.history.typed import Typed
from compactview.history.values import Json, as_text
from compactview.reports.conversations.attachments import is_picture
from compactview.reports.conversations.originals import entries_at
from compactview.store.archive.loading import Loader
from compactview.store.models import Conversation, Entry
from compactview.web.display import tools
from compactview.web.display.markup import markdown, markdown_to_text, pretty_json

# Longer text is folded and loaded on demand. Markdown is too slow for more than MAX_MARKDOWN.
FOLD_PROSE = 3000
FOLD_SUMMARY = 700
FOLD_OUTPUT = 600
FOLD_LINES = 10
MAX_MARKDOWN = 60_000
_SHORT_NOTICE = 60
# The number of positions before a tool result in which to look for its call.
_CALL_DISTANCE = 8
_CLIENT_TAG = re.compile(r"</?[a-z]+(?:[-_][a-z]+)+>")
_SPEAKERS = {"human": "user", "assistant": "model", "tool": "tool", "system": "system", "notice": "client"}
_DIFF_STYLES = {"+": "added", "-": "removed", "@": "muted"}
_ITEM_NAMES = {"image": "Image", "document": "Document", "upload": "Upload", "url": "Page"}


class Attachment(NamedTuple):
    kind: str
    label: str
    url: str
    is_picture: bool


class Block(NamedTuple):
    """One part of a message as the page shows it."""

    # One of prose, plain, thinking, call, diff, output, typed and other.
    kind: str
    text: str
    heading: str = ""
    subject: str = ""
    # The number of characters that were left out of `text`.
    folded: int = 0
    failed: bool = False

    @property
    def diff_lines(self) -> list[tuple[str, str]]:
        return [(_DIFF_STYLES.get(line[:1], ""), line) for line in self.text.split("\n")]


@dataclass
class DisplayedMessage:
    """A message with its place in the timeline. Long text is cut short unless `whole` is set."""

    entry: Entry
    message: Message
    # The tool calls that this message may answer, by id.
    calls: Mapping[str, Json] = field(default_factory=dict)
    whole: bool = False

    @property
    def speaker(self) -> str:
        return speaker(self.entry.voice)

    @property
    def is_mid_turn(self) -> bool:
        return self.entry.voice == "human" and [part.kind for part in self.message.typed] == ["mid-turn"]

    @cached_property
    def items(self) -> list[Item]:
        return items(self.message)

    def attachment(self, index: int) -> Attachment:
        item = self.items[index]
        url = reverse("item", args=[self.entry.call_id, self.entry.index, index])
        label = clean(item.label) if item.kind == "system-message" else one_line(item.label)
        return Attachment(_ITEM_NAMES.get(item.kind, "System message"), label, url, is_picture(item))

    @property
    def attachments(self) -> list[Attachment]:
        return [self.attachment(index) for index, item in enumerate(self.items) if item.kind != "system-message"]

    @cached_property
    def tool(self) -> tools.ToolCall | None:
        """The tool call that the preview names: the message's own if it has no text, or the one that it answers."""
        answered = (self.calls[id_] for id_ in self.message.tool_results if id_ in self.calls)
        own = () if self.message.text.strip() else self.message.tool_calls.values()
        block = next(iter(own), None) or (next(answered, None) if self.entry.voice == "tool" else None)
        return tools.describe(block) if block else None

    @property
    def line(self) -> str:
        """A preview of the message on one line."""
        if self.message.tool_results and self.message.words:
            return one_line(self.message.words, 220)
        if self.tool is not None and self.entry.voice == "tool":
            output = full_text(self.message)[:2000]
            return one_line(f"{one_line(short_path(self.tool.subject), 40)} → {output or 'no text'}", 220)
        if pages := [item.label for item in self.items if item.kind == "url"]:
            return one_line(", ".join(pages), 220)
        if self.tool is not None:
            return short_path(self.tool.subject) or one_line(self.tool.details[:2000], 220)
        if attached := next(
            (tools.describe_attachment(b) for b in self.message.blocks[:1] if block_type(b) == "attachment"), None
        ):
            return one_line(f"{attached.name} {attached.subject or attached.details[:2000]}", 220)
        if self.message.block is not None and not self.message.text:
            return "A compaction block without a summary"
        if self.entry.voice == "human" and self.message.words:
            return one_line(self.message.words, 220)
        if self.entry.voice in ("assistant", "summary") and (
            words := markdown_to_text(self.message.text[:600]).strip()
        ):
            return one_line(words, 220)
        if self.entry.voice == "notice" and (words := _CLIENT_TAG.sub(" ", self.message.text[:2000]).strip()):
            return one_line(words, 220)
        kinds = ", ".join(dict.fromkeys(map(block_type, self.message.blocks)))
        return one_line(self.message.text or full_text(self.message) or kinds, 220)

    @property
    def other_tools(self) -> str:
        """The names of the tools that the message calls, other than the one in its preview."""
        names = [tools.describe(block).name for block in self.message.tool_calls.values()]
        return ", ".join(dict.fromkeys(names[1:] if self.tool else names))

    @property
    def size(self) -> int:
        return len(full_text(self.message))

    @cached_property
    def blocks(self) -> list[Block]:
        return list(self._blocks())

    @property
    def is_folded(self) -> bool:
        return any(block.folded for block in self.blocks)

    def _blocks(self) -> Iterator[Block]:
        blocks = _joined_text(self.message.blocks)
        typed = "\n\n".join(part.text for part in self.message.typed if not part.tool_use_id)
        # A client can wrap a few typed words in pages of its own notices. Those are folded away.
        if typed and not self.whole and (notices := len(self.message.text) - len(typed)) > _SHORT_NOTICE:
            words = self._prose(typed)
            yield words._replace(folded=words.folded + notices)
            blocks = [block for block in blocks if block_type(block) != "text"]
        for block in blocks:
            kind = block_type(block)
            if kind == "compaction" and not block.get("content"):
                yield Block("other", pretty_json(block), "A compaction block without a summary")
            elif kind in ("text", "compaction"):
                yield self._prose(block_text(block))
            elif kind in ("thinking", "redacted_thinking"):
                yield self._folded("thinking", block_text(block), FOLD_PROSE)
            elif kind in TOOL_CALLS:
                call = tools.describe(block)
                details = self._folded("diff" if call.is_diff else "call", call.details, FOLD_OUTPUT)
                yield details._replace(heading=call.name, subject=call.subject)
            elif kind == "attachment":
                attached = tools.describe_attachment(block)
                yield self._folded("other", attached.details, FOLD_OUTPUT)._replace(
                    heading=attached.name, subject=attached.subject
                )
            elif kind.endswith("tool_result"):
                yield from self._result(block)
            elif kind not in ("image", "document", "container_upload"):
                yield self._folded("other", pretty_json(block), FOLD_OUTPUT)._replace(heading=one_line(kind))

    def _prose(self, text: str) -> Block:
        if self.entry.voice == "notice":
            return self._folded("plain", text, FOLD_OUTPUT)
        block = self._folded("plain", text, FOLD_SUMMARY if self.entry.voice == "summary" else FOLD_PROSE)
        if len(block.text) > MAX_MARKDOWN:
            return block
        sources_in = self.entry.conversation_id if self.entry.voice == "summary" else ""
        return block._replace(kind="prose", text=markdown(block.text, sources_in))

    def _result(self, block: Json) -> Iterator[Block]:
        """Yield a tool's output and what the user typed into it. Around a rejection or an answer there is no output."""
        output = self._output(block)
        typed = [part for part in self.message.typed if part.tool_use_id == block.get("tool_use_id")]
        if self.whole or not typed:
            yield output
        for part in typed:
            yield self._typed(part, output)

    def _typed(self, part: Typed, output: Block) -> Block:
        block = self._folded("typed", part.text, FOLD_PROSE)
        if part.kind == "rejection":
            return block._replace(heading=f"Rejected {output.heading}", subject=output.subject)
        return block._replace(heading=one_line(f"Answer to: {part.question}", 400) if part.question else "Answer")

    def _output(self, block: Json) -> Block:
        call = self.calls.get(as_text(block.get("tool_use_id")))
        name, subject, *_ = tools.describe(call) if call else ("tool", "", "")
        output = self._folded("output", block_text(block), FOLD_OUTPUT)
        return output._replace(heading=name, subject=subject, failed=bool(block.get("is_error")))

    def _folded(self, kind: str, text: str, limit: int) -> Block:
        text = clean(text)
        shown = text if self.whole else text[:limit]
        if not self.whole and limit == FOLD_OUTPUT:
            shown = "\n".join(shown.split("\n")[:FOLD_LINES])
        # Folding away a few words costs the reader more than it saves.
        shown = text if len(text) - len(shown) < 100 else shown
        return Block(kind, shown, folded=len(text) - len(shown))


def speaker(voice: str) -> str:
    return _SPEAKERS.get(voice, voice)


def _joined_text(blocks: list[Json]) -> list[Json]:
    """Join the text blocks into which the API splits a sentence that has citations."""
    joined: list[Json] = []
    for block in blocks:
        last = joined[-1] if joined else {}
        if last.get("type") == block.get("type") == "text" and (last.get("citations") or block.get("citations")):
            joined[-1] = block | {"text": as_text(last.get("text")) + as_text(block.get("text"))}
        else:
            joined.append(block)
    return joined


def load_for_display(
    conversation: Conversation, entries: Iterable[Entry], *, whole: bool = False
) -> dict[int, DisplayedMessage]:
    """Load the messages of these entries, and return them by position.

    The replies just before a tool result are loaded too, so that the result can name the call that it answers.
    """
    wanted = {entry.position: entry for entry in entries}
    results = [entry for entry in wanted.values() if entry.voice in ("tool", "human")]
    near = {position for entry in results for position in range(entry.origin - _CALL_DISTANCE, entry.origin)}
    replies = [entry for entry in entries_at(conversation, near - wanted.keys()).values() if entry.voice == "assistant"]
    messages = Loader(conversation.project).messages([*wanted.values(), *replies])
    calls = {id_: block for message in messages for id_, block in message.tool_calls.items()}
    return {
        p: DisplayedMessage(entry, message, calls, whole)
        for (p, entry), message in zip(wanted.items(), messages, strict=False)
    }
