"""Loads what one page of a transcript shows: its messages, a line about each folded run, and the outline."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from compactview.history.messages import Message
from compactview.history.text import counted
from compactview.reports.conversations.originals import entries_at
from compactview.reports.conversations.transcript import Row
from compactview.store.archive.loading import Loader
from compactview.store.database import bulk
from compactview.store.models import Call, Conversation, Entry
from compactview.web.display import tools
from compactview.web.display.messages import DisplayedMessage, load_for_display
from compactview.web.navigation import link

ROWS_PER_PAGE = 40
# The outline lists this many turns and compactions around the page, and one link leads to the rest on either side.
OUTLINE_LENGTH = 200
_NAMED_TOOLS = 3
_CALL_COLUMNS = ("number", "is_recorded", "started_at", "context_tokens", "cost", "lower_bound")


class RunSummary(NamedTuple):
    """What the line of a folded run says."""

    label: str
    tool_names: str
    gist: str
    # The calls whose replies are in it.
    calls: list[Call]

    @property
    def cost(self) -> int | None:
        costs = [call.cost for call in self.calls if call.cost is not None]
        return sum(costs) if costs else None

    @property
    def is_lower_bound(self) -> bool:
        return any(call.lower_bound or call.cost is None for call in self.calls)


@dataclass
class DisplayedRow:
    row: Row
    # Each message with the call that brought it. A folded run has none until it is opened.
    messages: list[tuple[DisplayedMessage, Call | None]] = field(default_factory=list)
    run: RunSummary | None = None
    is_open: bool = False

    @property
    def branch_point(self) -> int:
        """For a branch, the last message that it shares with what came before."""
        sent = self.row.subject.sent if isinstance(self.row.subject, Call) else ()
        return max((position for position in sent if position < self.row.first), default=0)


class OutlineItem(NamedTuple):
    row: Row
    page: int
    text: str = ""
    # How many turns and compactions it stands for, if it is the link to those that are not listed.
    more: int = 0


def address_in_transcript(entry: Entry) -> str:
    """Return the URL of the Conversation page that shows this message, with its anchor."""
    return f"{link('conversation', entry.conversation_id, agent=entry.agent, message=entry.position)}#m{entry.position}"


def displayed_rows(
    conversation: Conversation, agent: str, rows: Sequence[Row], opened: Collection[int]
) -> list[DisplayedRow]:
    """The runs that hold one of the `opened` positions get their messages, like all of a short conversation's."""
    spans = [row for row in rows if row.last]
    within = (spans[0].first, spans[-1].last) if spans else (0, 0)
    entries = list(conversation.entry_set.filter(agent=agent, position__range=within).order_by("position"))
    ids = {entry.call_id for entry in entries if entry.is_reply or entry.voice == "human"}
    calls = {c.id: c for chunk in bulk.chunks(ids) for c in Call.objects.filter(pk__in=chunk).only(*_CALL_COLUMNS)}
    positions = [entry.position for entry in entries]
    members = [entries[bisect_left(positions, row.first) : bisect_right(positions, row.last)] for row in rows]
    displayed = [DisplayedRow(row, is_open=any(map(row.holds, opened))) for row in rows]
    is_short = conversation.message_count <= ROWS_PER_PAGE
    shown, described = [], []
    for each, own in zip(displayed, members, strict=True):
        shown += own if each.row.kind != "run" or each.is_open or is_short else []
        described += _telling(own) if each.row.kind == "run" else []
    by_position = load_for_display(conversation, shown)
    messages = dict(zip(described, Loader(conversation.project).messages(described), strict=True))
    for each, own in zip(displayed, members, strict=True):
        each.messages = [(by_position[e.position], calls.get(e.call_id)) for e in own if e.position in by_position]
        if each.row.kind == "run":
            replies = dict.fromkeys(calls[entry.call_id] for entry in own if entry.is_reply)
            each.run = _summary(own, {entry: messages[entry] for entry in _telling(own)}, list(replies))
    return displayed


def _telling(run: list[Entry]) -> list[Entry]:
    """Return the messages from which a run is described: its replies, or else its first message."""
    return [entry for entry in run if entry.voice == "assistant" and not entry.revises] or run[:1]


def _summary(run: list[Entry], messages: dict[Entry, Message], calls: list[Call]) -> RunSummary:
    blocks = (block for message in messages.values() for block in message.tool_calls.values())
    # An MCP tool's name begins with that of its server, for which the line has no room.
    used = Counter(tools.name_of(block).split("__", 2)[-1] for block in blocks)
    voices = Counter("changed" if entry.revises else entry.voice for entry in run)
    counts = {
        "tool call": used.total(),
        "tool result": 0 if used else voices["tool"],
        "client notice": voices["notice"],
        "changed message": voices["changed"],
    }
    names = [f"{name} {count}" if len(used) > 1 else name for name, count in used.most_common(_NAMED_TOOLS)]
    # What the agent said on the way tells more about a run than its first command does.
    entry = next((entry for entry, message in messages.items() if message.text.strip()), next(iter(messages)))
    return RunSummary(
        ", ".join(counted(count, noun) for noun, count in counts.items() if count) or counted(len(run), "message"),
        ", ".join(names) + (", …" if len(used) > _NAMED_TOOLS else ""),
        DisplayedMessage(entry, messages[entry]).line,
        calls,
    )


def outline(conversation: Conversation, rows: Sequence[Row], page: int) -> list[OutlineItem]:
    """Return the people's turns and the compactions, each with the page that it is on."""
    items = [
        OutlineItem(row, index // ROWS_PER_PAGE + 1)
        for index, row in enumerate(rows)
        if row.kind in ("turn", "compaction")
    ]
    here = sum(item.page < page for item in items)
    start = max(0, min(here - OUTLINE_LENGTH // 3, len(items) - OUTLINE_LENGTH))
    earlier, listed, later = items[:start], items[start : start + OUTLINE_LENGTH], items[start + OUTLINE_LENGTH :]
    entries = entries_at(conversation, (item.row.first for item in listed if item.row.kind == "turn")).values()
    messages = zip(entries, Loader(conversation.project).messages(entries), strict=True)
    texts = {entry.position: DisplayedMessage(entry, message).line for entry, message in messages}
    return [
        *(item._replace(more=len(earlier)) for item in earlier[-1:]),
        *(item._replace(text=texts[item.row.first]) if item.row.kind == "turn" else item for item in listed),
        *(item._replace(more=len(later)) for item in later[:1]),
    ]
