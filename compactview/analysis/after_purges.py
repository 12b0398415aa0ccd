"""Findings where text has been purged: those from before stay as they were, and none arises from what is missing."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from compactview.analysis.findings import SEVERITIES, Exhibit, Finding
from compactview.analysis.rules import RULES
from compactview.analysis.steps import Step
from compactview.history.remains import KeptFinding
from compactview.history.values import digest

PURGED_DETAILS = "The details went with the text that was purged."


def kept(finding: Finding) -> KeptFinding:
    assert finding.step is not None
    compaction = finding.compaction
    return KeptFinding(
        id=finding.id,
        code=finding.code,
        severity=finding.severity or "",
        cost=finding.cost,
        cause=cause_hash(finding),
        message=finding.kept.message if finding.kept else _hash(finding.message),
        call=finding.step.call.name,
        compacted_by=compaction.step.call.name if compaction else "",
        attempt=compaction.step.attempts.index(compaction) if compaction else 0,
        exhibits=[exhibit["position"] for exhibit in finding.exhibits],
    )


def cause_hash(finding: Finding) -> str:
    return finding.kept.cause if finding.kept else _hash(finding.cause or finding.id)


def reconciled(step: Step, found: list[Finding], steps: Mapping[str, Step]) -> Iterator[Finding]:
    """`found` is what the rules say of the step now, and `steps` are by their calls' names."""
    again = {finding.id: finding for finding in found}
    for earlier in step.call.remains.findings if step.call.remains else ():
        if earlier.code in RULES:
            yield _revived(earlier, again.pop(earlier.id, None), step, steps)
    yield from (finding for finding in again.values() if _is_founded(finding))


def _revived(earlier: KeptFinding, again: Finding | None, anchor: Step, steps: Mapping[str, Step]) -> Finding:
    """A rule that still finds it gives its cost at today's prices, and its words if they come out as before."""
    rule, step = RULES[earlier.code], steps.get(earlier.call, anchor)
    severity = next((known for known in SEVERITIES if known == earlier.severity), rule.severity)
    exhibits = [Exhibit(position=position, index=None, label="") for position in earlier.exhibits]
    if (
        again
        and _hash(again.message) == earlier.message
        and [e["position"] for e in again.exhibits] == earlier.exhibits
    ):
        return replace(again, severity=severity, kept=earlier)
    attempts = steps[earlier.compacted_by].attempts if earlier.compacted_by in steps else []
    return Finding(
        id=earlier.id,
        code=earlier.code,
        severity=severity,
        message=f"{rule.title}. {PURGED_DETAILS}",
        fix=again.fix if again else rule.fix,
        cost=again.cost if again else earlier.cost,
        exhibits=exhibits,
        step=step,
        compaction=attempts[earlier.attempt] if 0 <= earlier.attempt < len(attempts) else None,
        file=step.call.origin.file,
        line=step.call.origin.line,
        kept=earlier,
    )


def _is_founded(finding: Finding) -> bool:
    """A purged message may have held what seems lost, or the source of what seems made up."""
    if finding.step and finding.step.call.remains:
        return False
    compaction, group = finding.compaction, RULES[finding.code].group
    if compaction is None or group not in ("content", "meaning"):
        return True
    read = [*(compaction.context_after or ()), *(compaction.step.seen if group == "meaning" else ())]
    return not any(entry and entry.message.is_missing for entry in (compaction.summary, *compaction.timeline.at(read)))


def _hash(text: str) -> str:
    return digest(text)[:8].hex()
