"""Lists the system messages, attachments and statements that compactions removed and a resumed request can restore."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from compactview.analysis.statements import ranking
from compactview.analysis.statements.compactions import judge_instead
from compactview.analysis.timeline.steps import TimelineEntry
from compactview.analysis.timeline.timeline import Timeline
from compactview.history.content import ItemKind
from compactview.history.messages import block_type
from compactview.history.text import folded, one_line
from compactview.history.values import Json, as_dict, canonical, public_id
from compactview.repair.resume.swaps import Swap
from compactview.repair.wording import with_context

TOOL_CHANGES = frozenset({"tool_addition", "tool_removal"})


class LostItem(NamedTuple):
    """One thing that the user can choose to restore."""

    # The id depends only on the content, so a link that names chosen items still works after more calls.
    id: str
    kind: ItemKind | Literal["statement"]
    label: str
    entry: TimelineEntry
    # For an attachment, its index in `entry.items`.
    item: int | None
    # The system message, or the attachment's content block. It is empty for a statement, whose text is `label`.
    body: Json


def lost_items(swap: Swap, timeline: Timeline) -> list[LostItem]:
    """Return what the current summary and its predecessors removed and the tail does not hold."""
    if swap.summary is None:
        return []
    keeps_tools = bool(as_dict(swap.summary.message.block).get("tool_changes"))
    gone = timeline.at(sorted({position for compaction in swap.compactions for position in compaction.replaced}))
    found: dict[str, LostItem] = {}
    for lost in (lost for entry in gone for lost in _restorable_in(entry, keeps_tools)):
        # A repeated item takes its later place in the order, since later system messages override earlier ones.
        found.pop(lost.id, None)
        found[lost.id] = lost
    present = {lost.id for entry in swap.tail for lost in _restorable_in(entry, keeps_tools)}
    effort_is_set = any(entry.message.body.get("output_config") for entry in swap.tail)
    kept = (lost for lost in found.values() if lost.id not in present)
    current = [_without_effort(lost) if effort_is_set else lost for lost in kept]
    return [*filter(None, current), *_missing_statements(swap, timeline)]


def _restorable_in(entry: TimelineEntry, keeps_tools: bool) -> Iterator[LostItem]:
    """Yield the attachments of a message, or the message itself if it is a lasting system message.

    `keeps_tools` means that the compaction block carries the tool changes, so they need not be restored.
    """
    message = entry.message
    if message.role != "system":
        for index, item in enumerate(entry.items):
            if item.kind in ("image", "document", "upload") and as_dict(item.block.get("source")).get("data") != "":
                yield LostItem(public_id(item.identity), item.kind, one_line(item.label), entry, index, item.block)
    elif not message.is_for_one_turn and message.block is None:
        body = message.body
        if keeps_tools and any(block_type(block) in TOOL_CHANGES for block in message.blocks):
            body = body | {"content": [block for block in message.blocks if block_type(block) not in TOOL_CHANGES]}
        if body.get("content") or body.get("output_config"):
            said = next(iter(entry.items), None)
            identity, label = (said.identity, said.label) if said else (canonical(body), "A change of tools")
            yield LostItem(public_id(identity), "system-message", one_line(label, 500), entry, None, body)


def _without_effort(lost: LostItem) -> LostItem | None:
    """Remove the effort setting from a system message, which would override the newer one in the tail.

    Returns None if nothing else is left of the message.
    """
    if lost.kind != "system-message":
        return lost
    body = {name: value for name, value in lost.body.items() if name != "output_config"}
    return lost._replace(body=body) if body.get("content") else None


def _missing_statements(swap: Swap, timeline: Timeline) -> list[LostItem]:
    """Return what the user said that neither the summary nor the tail holds, what matters most first.

    Questions, finished errands and whatever was withdrawn are left out, since they no longer apply.
    """
    if swap.summary is None or not swap.compactions:
        return []
    tail = {entry.origin: entry.message for entry in swap.tail}
    found: dict[str, LostItem] = {}
    for verdict in judge_instead(swap.compactions[-1], swap.summary.message.text, tail).missing_first:
        said = verdict.statement
        if verdict.fate == "missing" and said.rank > ranking.QUESTION:
            label = with_context(said.text, said.context)
            item_id = public_id("rule", folded(label))
            found.setdefault(item_id, LostItem(item_id, "statement", label, timeline[said.position], None, {}))
    return list(found.values())
