"""What a summary leaves out of a compaction's history, judged alike for the recorded summary and for any other."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.meaning.retellings import inherited_rules, retelling
from compactview.analysis.meaning.traces import RemainingText
from compactview.analysis.meaning.untraced import Retelling, Untraced
from compactview.analysis.rules import lost_instruction, lost_open_task, lost_pinned_fact, lost_system_message
from compactview.analysis.timeline.steps import TimelineEntry
from compactview.history.phrases import searchable
from compactview.history.text import folded

_CONCERN_OF = {
    "rule": lost_instruction.RULE.code,
    "open task": lost_open_task.RULE.code,
    "decision": "decision",
    "value": "value",
}


class Gap(NamedTuple):
    # A key of `instructions.CONCERNS`.
    concern: str
    wording: str
    position: int


class Gaps(NamedTuple):
    found: list[Gap]
    # Why rules, tasks and decisions were not looked for; empty if they were.
    not_compared: str
    # The positions of the messages that were kept as they are.
    tail: frozenset[int]


def gaps(
    compaction: AnalysedCompaction,
    summary: str,
    summarised: Sequence[TimelineEntry],
    tail: Sequence[TimelineEntry],
    pins: Sequence[str],
) -> Gaps:
    recorded = retelling(compaction)
    own = {id(entry.message) for entry in (*summarised, *tail) if entry.position not in compaction.uncertain}
    # What the client sent after the swap would have followed any other summary too.
    afterwards = [message for message in recorded.kept if id(message) not in own] if recorded else []
    retold = Retelling(
        {entry.position: entry.message for entry in summarised if not entry.is_summary},
        summary,
        [*(entry.message for entry in tail), *afterwards],
        recorded.system if recorded else compaction.step.call.system,
        inherited=inherited_rules(compaction),
    )
    found = [*as_gaps(retold, retold.untraced()), *_pins(retold, summarised, pins)]
    return Gaps(found, retold.not_compared, frozenset(entry.position for entry in tail))


def as_gaps(retold: Retelling, untraced: Iterable[Untraced]) -> Iterator[Gap]:
    """What it has no trace of, and then the system messages that it lost."""
    yield from (Gap(_CONCERN_OF[item.kind], item.wording, item.position) for item in untraced)
    remaining_text = RemainingText([retold.summary, retold.system, *(message.text for message in retold.kept)])
    for position, message in retold.replaced.items():
        lasting = message.voice == "system" and not message.is_for_one_turn
        if lasting and message.text.strip() and not remaining_text.has(message.text):
            yield Gap(lost_system_message.RULE.code, message.text, position)


def _pins(retold: Retelling, summarised: Sequence[TimelineEntry], pins: Sequence[str]) -> Iterator[Gap]:
    if not pins:
        return
    left = [folded(retold.summary), folded(retold.system), *map(searchable, retold.kept)]
    said = {entry.position: searchable(entry.message) for entry in summarised}
    for pin in pins:
        phrase = folded(pin)
        holder = next((position for position, text in said.items() if phrase in text), None)
        if holder is not None and not any(phrase in text for text in left):
            yield Gap(lost_pinned_fact.RULE.code, pin, holder)
