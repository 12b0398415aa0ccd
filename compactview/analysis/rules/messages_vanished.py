from collections.abc import Iterator

from compactview.analysis.compactions.compaction import AnalysedCompaction, started_later
from compactview.analysis.findings.definitions import Rule, RuleFinding, evidence
from compactview.analysis.timeline.placement import Timeline
from compactview.analysis.timeline.steps import Step, TimelineEntry
from compactview.history.text import counted


def check(compaction: AnalysedCompaction) -> Iterator[RuleFinding]:
    swap = compaction.after
    if compaction.mechanism != "on-demand" or swap is None or (last := _last_on_line(compaction, swap)) is None:
        return
    timeline = compaction.timeline
    seen = list(timeline.at(last.seen.plus(last.reply)))
    survivors = {entry.origin: entry for part in (compaction.replaced, swap.seen) for entry in timeline.at(part)}
    places = [index for index, entry in enumerate(seen) if entry.origin in survivors]
    if not places:
        return
    between = [entry for entry in seen[places[0] : places[-1]] if entry.origin not in survivors]
    end = seen[places[-1] + 1 :]
    # A missing end looks like a rewind, unless it was written while the summary was.
    overwritten = [e for e in end if e.step.number > compaction.step.number and started_later(e.step, compaction.step)]
    known = {entry.origin for entry in seen}
    rewritten = [entry for entry in timeline.at(compaction.replaced) if entry.origin not in known]
    gone = (between if _replies(between) > _replies(rewritten) else []) + (overwritten if _replies(overwritten) else [])
    # A call that is gone while its result was kept is a split pair, and has that finding.
    orphans = {tool for entry in timeline.at(swap.seen) for tool in entry.message.tool_results}
    # Of two replies that read alike, nothing tells which one survived.
    said = {entry.message.meaning for entry in survivors.values()}
    if _replies([e for e in gone if orphans.isdisjoint(e.message.tool_calls) and e.message.meaning not in said]):
        when = "at the swap" if between else "at the swap, after arriving while the summary was written"
        yield RuleFinding(
            message=f"{counted(len(gone), 'message')} vanished {when}: neither summarised nor kept.",
            step=swap,
            evidence=evidence(gone),
        )


def _last_on_line(compaction: AnalysedCompaction, swap: Step) -> Step | None:
    """The last call before the swap, unless that is on another branch than the tail that was kept."""
    if swap.source is None or not compaction.kept:
        return compaction.before
    step = compaction.before
    while step is not None and step.number > swap.source.number:
        step = step.source
    return compaction.before if step is swap.source else swap.source


def _replies(entries: list[TimelineEntry]) -> int:
    return sum(entry.message.voice == "assistant" for entry in entries)


def inspect(step: Step, timeline: Timeline) -> Iterator[RuleFinding]:
    first = next(timeline.at(step.sent), None)
    failed = first.written_by if first and not first.is_summary else None
    if failed and failed.outcome == "no-summary" and failed.replaced and timeline.last_summary(step.sent) is None:
        yield RuleFinding(
            message="The history is cut at a block that holds no summary, so "
            f"{counted(timeline.count(failed.replaced), 'message')} vanished.",
            fix="Trim the history only at a block whose content is not null.",
            compaction=failed,
            cause=failed.id,
            evidence=evidence(timeline.at(failed.replaced)),
        )


RULE = Rule(
    code="messages-vanished",
    title="Messages vanished",
    group="swap",
    severity="error",
    finds="Replies that the model had seen are neither summarised nor kept: from the middle of the history, "
    "from turns taken while the summary was written, or because the history was cut at a null block.",
    matters="The API answers with HTTP 200, and nothing tells the model that these turns ever happened.",
    fix="Remember how many messages the compaction request held, and at the swap keep every message after those.",
    check=check,
    inspect=inspect,
)
