"""Which images, documents, pages and system messages a compaction took away."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.findings.definitions import EvidenceItem, RuleFinding
from compactview.analysis.secrets import shorten
from compactview.analysis.timeline.steps import Step
from compactview.history.content import Item, ItemKind, block_text
from compactview.history.values import Json, as_text


class Loss(NamedTuple):
    item: Item
    evidence_item: EvidenceItem
    came_back: bool


def losses(compaction: AnalysedCompaction, kind: ItemKind) -> list[Loss]:
    """Returns the summarised items of this kind that were not kept, and that later requests do not keep sending."""
    if not compaction.swapped:
        return []
    candidates = {item.identity: (item, evidence_item) for item, evidence_item in _replaced_items(compaction, kind)}
    if not candidates:
        return []
    readers = [step for step in compaction.requests_with_summary if step.accepted]
    places: dict[bytes, list[int]] = defaultdict(list)
    for entry in compaction.timeline.at({position for step in readers for position in step.seen}):
        for item in entry.items:
            if item.kind == kind:
                places[item.identity].append(entry.position)
    in_other_words = kind == "system-message" and any(
        position not in compaction.kept for identity in places.keys() - candidates for position in places[identity]
    )
    contexts = [compaction.kept, *(step.seen for step in _ends_of_first_branch(readers))]
    result = []
    for identity, (item, evidence_item) in candidates.items():
        kept, *held = (any(position in context for position in places[identity]) for context in contexts)
        if not kept and not (held and all(held)):
            result.append(Loss(item, evidence_item, came_back=in_other_words or bool(places[identity] and not held[0])))
    return result


def _ends_of_first_branch(readers: list[Step]) -> list[Step]:
    """Returns the first of these steps and the last that descends from it. Other branches may send less."""
    line = readers[:1]
    for step in readers[1:]:
        if step.source is line[-1]:
            line.append(step)
    return line[:1] + line[-1:]


def lost_items(compaction: AnalysedCompaction, kind: ItemKind, one: str, several: str) -> Iterator[RuleFinding]:
    """Yields one finding for all lost items of a kind. `one` and `several` may use `{count}` and `{first}`."""
    if lost := losses(compaction, kind):
        gone = [loss for loss in lost if not loss.came_back]
        listed = gone or lost
        sentence = (several if len(listed) > 1 else one).format(
            count=len(listed), first=shorten(listed[0].item.label, 120)
        )
        yield RuleFinding(
            message=sentence if gone else f"{sentence} A later request brought it back, or said it in other words.",
            severity="warning" if gone else "info",
            evidence=[loss.evidence_item for loss in listed],
        )


def _replaced_items(compaction: AnalysedCompaction, kind: ItemKind) -> Iterator[tuple[Item, EvidenceItem]]:
    entries = list(compaction.timeline.at(compaction.replaced))
    # A fetch that failed or was only redirected, or whose result was cleared, left no page to lose.
    useless = {
        tool
        for entry in (entries if kind == "url" else ())
        for tool, result in entry.message.tool_results.items()
        if result.get("is_error") or entry.position in compaction.step.cleared or _is_redirect(result)
    }
    for entry in entries:
        if not entry.items or entry.position in compaction.uncertain:
            continue
        # A message meant for one turn only, and a result that was cleared earlier, were not this summary's to keep.
        if not entry.message.is_for_one_turn and entry.position not in compaction.step.cleared:
            for index, item in enumerate(entry.items):
                if item.kind == kind and as_text(item.block.get("id")) not in useless:
                    yield item, EvidenceItem(position=entry.position, index=index, label=shorten(item.label))


def _is_redirect(result: Json) -> bool:
    """Claude Code does not follow a redirect to another host, and answers with this notice instead of a page."""
    return block_text(result).startswith("REDIRECT DETECTED")
