"""Finds tool calls that the agent repeated after a compaction had removed their results."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.findings.definitions import EvidenceItem, Rule, RuleFinding
from compactview.analysis.secrets import shorten
from compactview.analysis.summaries.tasks import is_list_tool
from compactview.analysis.summaries.values import writes
from compactview.analysis.timeline.steps import TimelineEntry
from compactview.history.content import block_text, call_text
from compactview.history.values import Json, as_dict, canonical

# A shorter result, such as "ok", only acknowledges the call.
_INFORMATIVE = 12


class _ToolUse(NamedTuple):
    id: str
    call: Json
    result: Json
    position: int

    @property
    def asked(self) -> str:
        given = as_dict(self.call.get("input"))
        # The description is ignored, because the model words it differently each time it runs the same command.
        return canonical([self.call.get("name"), {name: given[name] for name in given if name != "description"}])


def _lookups(entries: Iterable[TimelineEntry]) -> Iterator[_ToolUse]:
    """Yield the successful tool calls that only read something, each with its result."""
    calls: dict[str, Json] = {}
    for entry in entries:
        calls |= entry.message.tool_calls
        for id_, result in entry.message.tool_results.items():
            call = calls.get(id_)
            if call and not (result.get("is_error") or writes(call) or is_list_tool(call)):
                yield _ToolUse(id_, call, result, entry.position)


def check_compaction(compaction: AnalysedCompaction) -> Iterator[RuleFinding]:
    if not compaction.swapped:
        return
    timeline, step = compaction.timeline, compaction.step
    later = (entry for reader in compaction.requests_with_summary for entry in reader.entries if not entry.revises)
    repeats: dict[str, _ToolUse] = {}
    for lookup in _lookups([*timeline.at(step.reply), *later]):
        repeats.setdefault(lookup.asked, lookup)
    if not repeats:
        return
    earlier = {use.asked: use for use in _lookups(timeline.at(compaction.replaced.plus(compaction.kept)))}
    gone = [
        use
        for asked, again in repeats.items()
        if (use := earlier.get(asked)) and use.id != again.id
        if not any(use.position in places for places in (compaction.kept, compaction.uncertain, step.cleared))
        if len(text := block_text(use.result)) >= _INFORMATIVE and text == block_text(again.result)
    ]
    if gone:
        what = "a tool call" if len(gone) == 1 else f"{len(gone)} tool calls"
        yield RuleFinding(
            message=f"After the swap the agent repeated {what} and got the same result"
            f"{'' if len(gone) == 1 else ', among them'}: {shorten(call_text(gone[0].call), 160)}",
            evidence=[
                EvidenceItem(position=use.position, index=None, label=shorten(call_text(use.call), 160)) for use in gone
            ],
        )


RULE = Rule(
    code="lost-then-needed",
    title="Fetched again",
    group="meaning",
    severity="info",
    finds="A tool call from the summarised messages that is repeated after the swap, with the same result. "
    "Calls that write, fail or only get an acknowledgement are left out. A heuristic.",
    matters="The agent paid again for what it had known. It may also just have been checking for a change.",
    fix="Keep a longer tail, or name in the instructions what the summary should carry from such results.",
    check_compaction=check_compaction,
    links_to_instructions=True,
)
