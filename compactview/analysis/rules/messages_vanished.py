"""Finds messages that a compaction neither summarised nor kept."""

from collections.abc import Iterator

from compactview.analysis.compactions.compaction import AnalysedCompaction, started_later
from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.findings.definitions import Rule, RuleFinding, evidence
from compactview.analysis.linking.client_summaries import all_text, has_bulk_of, summary_text
from compactview.analysis.timeline.steps import Step, TimelineEntry
from compactview.history.messages import MISSING_TEXT, NOT_LOGGED
from compactview.history.text import counted


def check_compaction(compaction: AnalysedCompaction) -> Iterator[RuleFinding]:
    yield from _cut_without_summary(compaction)
    swap = compaction.after
    if swap is not None and "summary" in swap.parents:
        yield from _earlier_summary_left_out(compaction, swap)
    if (
        compaction.mechanism != "on-demand"
        or swap is None
        or (last := _last_call_before_swap(compaction, swap)) is None
    ):
        return
    timeline = compaction.timeline
    seen = list(timeline.at(last.seen.plus(last.reply)))
    survivors = {entry.origin: entry for part in (compaction.replaced, swap.seen) for entry in timeline.at(part)}
    places = [index for index, entry in enumerate(seen) if entry.origin in survivors]
    if not places:
        return
    between = [entry for entry in seen[places[0] : places[-1]] if entry.origin not in survivors]
    end = seen[places[-1] + 1 :]
    # Messages missing from the end may just mean that the user rewound. They count only if they arrived while the
    # summary was being written.
    later = (entry for entry in end if entry.step_number > compaction.step.number)
    overwritten = [entry for entry in later if started_later(timeline.step_of(entry), compaction.step)]
    known = {entry.origin for entry in seen}
    rewritten = [entry for entry in timeline.at(compaction.replaced) if entry.origin not in known]
    gone = (between if _count_replies(between) > _count_replies(rewritten) else []) + (
        overwritten if _count_replies(overwritten) else []
    )
    # A tool call that is gone while its result was kept is reported by the rule for split pairs.
    kept_results = {tool for entry in timeline.at(swap.seen) for tool in entry.message.tool_results}
    # If a surviving reply has the same text as a missing one, we cannot tell which of the two was kept.
    said = {entry.message.meaning for entry in survivors.values()}
    if _count_replies(
        [e for e in gone if kept_results.isdisjoint(e.message.tool_calls) and e.message.meaning not in said]
    ):
        when = "at the swap" if between else "at the swap, after arriving while the summary was written"
        yield RuleFinding(
            message=f"{counted(len(gone), 'message')} vanished {when}: neither summarised nor kept.",
            step=swap,
            evidence=evidence(gone),
        )


def _cut_without_summary(compaction: AnalysedCompaction) -> Iterator[RuleFinding]:
    """Find the messages that a client stopped sending although its compaction had failed."""
    boundary = compaction.step.call.boundary
    if boundary is not None and boundary.kind == "failure" and boundary.edited:
        seen = enumerate(compaction.timeline.at(compaction.step.seen))
        gone = [entry for index, entry in seen if index in boundary.edited]
        yield RuleFinding(
            message=f"The client cut the history although no summary came back, so {counted(len(gone), 'message')} "
            "vanished.",
            fix="Say again what still matters from those messages, or go back to before the failed compaction.",
            evidence=evidence(gone),
        )


def _earlier_summary_left_out(compaction: AnalysedCompaction, swap: Step) -> Iterator[RuleFinding]:
    """Find a client's earlier summary that the summariser was not shown, and that is not sent any longer either."""
    earlier = compaction.index.carried_by(compaction.before) if compaction.before else None
    if earlier is None or earlier is compaction or earlier.summary is None or earlier.mechanism != "client":
        return
    text = summary_text(earlier.payer.call.reply)
    shown = f"{all_text(compaction.payer.call)}\n{all_text(swap.call)}"
    is_whole = compaction.payer.complete and MISSING_TEXT not in shown and NOT_LOGGED not in f"{text}{shown}"
    if text and is_whole and not has_bulk_of(shown, text):
        yield RuleFinding(
            message="The earlier summary vanished at the swap, with all that it stood for: the summariser was not "
            "shown it, and it is no longer sent.",
            fix="Include the earlier summary in every request for a new one, also where the history is trimmed.",
            severity="warning",
            step=swap,
            evidence=evidence([earlier.summary]),
        )


def _last_call_before_swap(compaction: AnalysedCompaction, swap: Step) -> Step | None:
    """Return the last call before the swap on the branch that the kept tail comes from."""
    if swap.source is None or not compaction.kept:
        return compaction.before
    step = compaction.before
    while step is not None and step.number > swap.source.number:
        step = step.source
    return compaction.before if step is swap.source else swap.source


def _count_replies(entries: list[TimelineEntry]) -> int:
    return sum(entry.message.voice == "assistant" for entry in entries)


def check_request(step: Step, conversation: AnalysedConversation) -> Iterator[RuleFinding]:
    """Find a request whose history was cut at the empty block of a failed compaction."""
    timeline = conversation.timeline
    first = next(timeline.at(step.sent), None)
    failed = conversation.compactions.that_wrote(first) if first and not first.is_summary else None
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
    "from turns taken while the summary was written, or because the history was cut at a null block or a failed "
    "compaction. "
    "It is a warning where a client leaves its earlier summary out of the next one.",
    matters="The API answers with HTTP 200, and nothing tells the model that these turns ever happened.",
    fix="Remember how many messages the compaction request held, and at the swap keep every message after those.",
    check_compaction=check_compaction,
    check_request=check_request,
    shows_request=True,
    marks_evidence_as="vanished",
    resume_restores="tail",
)
