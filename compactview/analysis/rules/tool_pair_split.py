from collections.abc import Iterator

from compactview.analysis.findings.definitions import Rule, RuleFinding, evidence
from compactview.analysis.timeline.placement import Timeline
from compactview.analysis.timeline.steps import Step
from compactview.history.text import one_line


def inspect(step: Step, timeline: Timeline) -> Iterator[RuleFinding]:
    summary = timeline.last_summary(step.sent) if step.complete else None
    if summary is None:
        return
    # A pair can only have come apart where this request departs from earlier ones.
    joints = {start for start, _ in step.seen.runs} | {entry.position for entry in step.entries if not entry.is_reply}
    for entry in timeline.at(sorted(joints)):
        for tool in entry.message.tool_results if entry.message.role == "user" else ():
            if not any(tool in other.message.tool_calls for other in timeline.at(reversed(step.sent))):
                yield RuleFinding(
                    message=f"After the swap, the result of {one_line(tool, 60)} has no tool call.",
                    cause=tool,
                    evidence=evidence([entry]),
                )
                return


RULE = Rule(
    code="tool-pair-split",
    title="Tool result without its call",
    group="swap",
    severity="error",
    finds="A tool result after the swap whose call was summarised away.",
    matters="The API rejects the request.",
    fix="Cut the history before the assistant message that makes the call, or after its result.",
    inspect=inspect,
    signs=("tool_use_id", "tool_result"),
)
