"""Finds requests that carry neither the compaction block nor the messages that it replaced."""

from collections.abc import Iterator

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.findings.definitions import Rule, RuleFinding, evidence
from compactview.analysis.timeline.steps import Step
from compactview.analysis.timeline.timeline import Timeline
from compactview.history.text import counted


def check_compaction(compaction: AnalysedCompaction) -> Iterator[RuleFinding]:
    summary = compaction.summary
    if summary is None or summary.message.block is None:
        return
    swap = compaction.after.number if compaction.after else 0
    affected: list[Step] = []
    # If the user rewinds to before the swap, that branch never had the block, so its calls are not at fault.
    rewound: set[Step] = set()
    for step in (step for step in compaction.without_block if step.number > swap):
        if step.source in rewound or compaction.is_repeated_in(step.seen):
            rewound.update([step] if swap else [])
        elif not _is_side_call(step, compaction.timeline):
            affected.append(step)
    if affected:
        yield RuleFinding(
            message=f"The compaction block is left out, and so is what it replaced: {counted(len(affected), 'call')} "
            "ran without either.",
            step=affected[0],
            evidence=evidence([summary]),
        )
    elif not compaction.requests_with_summary and not compaction.requests_without_summary:
        own_prompt = compaction.step.call.system
        if fresh := next((step for step in compaction.unrelated_requests if step.call.system == own_prompt), None):
            yield RuleFinding(
                message="The block is never sent, and the next request under this label starts afresh with the "
                "same system prompt.",
                severity="warning",
                step=fresh,
                evidence=evidence([summary]),
            )


def _is_side_call(step: Step, timeline: Timeline) -> bool:
    """Return whether the call is a one-off with its own system prompt, such as one that writes a title."""
    return step.source is not None and step.call.system != step.source.call.system and not timeline.is_continued(step)


RULE = Rule(
    code="block-dropped",
    title="Block left out",
    group="swap",
    severity="error",
    finds="A later request that has neither the compaction block, nor a newer one, nor the messages that it replaced. "
    "It is a warning where only the label ties that request to the conversation.",
    matters="The API answers with HTTP 200, and the model has lost everything from before the compaction.",
    fix="Keep the block as the first content of every later request. Check what stores, trims or converts the history.",
    check_compaction=check_compaction,
    shows_request=True,
    resume_restores="block",
)
