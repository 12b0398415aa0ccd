"""The findings of a conversation some of whose text is unavailable.

A purge keeps a short record of each finding. Such a finding stays as it was, and no new one is reported if the missing
text could explain it.
"""

from collections.abc import Iterator
from dataclasses import replace

from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.findings.definitions import SEVERITIES, EvidenceItem, RuleFinding
from compactview.analysis.rules import RULES
from compactview.analysis.timeline.steps import Step
from compactview.history.kept_results import KeptFinding
from compactview.history.values import digest

PURGED_DETAILS = "The details went with the text that was purged."


def kept(finding: RuleFinding) -> KeptFinding:
    """Returns what a purge keeps of the finding, which includes none of its words."""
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
        attempt=compaction.index.attempted_by(compaction.step).index(compaction) if compaction else 0,
        evidence=[evidence_item["position"] for evidence_item in finding.evidence],
    )


def cause_hash(finding: RuleFinding) -> str:
    return finding.kept.cause if finding.kept else _hash(finding.cause or finding.id)


def reconciled(step: Step, found: list[RuleFinding], conversation: AnalysedConversation) -> Iterator[RuleFinding]:
    """Yields the step's findings, given those that the rules have just found in the text that is left."""
    again = {finding.id: finding for finding in found}
    for earlier in step.call.kept_results.findings if step.call.kept_results else ():
        if earlier.code in RULES:
            yield _revived(earlier, again.pop(earlier.id, None), step, conversation)
    yield from (finding for finding in again.values() if _is_founded(finding))


def _revived(
    earlier: KeptFinding, again: RuleFinding | None, anchor: Step, conversation: AnalysedConversation
) -> RuleFinding:
    """Rebuilds a kept finding. A rule that finds it again gives it today's cost, and its message if unchanged."""
    rule, step = RULES[earlier.code], conversation.timeline.step_named(earlier.call) or anchor
    severity = next((known for known in SEVERITIES if known == earlier.severity), rule.severity)
    evidence = [EvidenceItem(position=position, index=None, label="") for position in earlier.evidence]
    if (
        again
        and _hash(again.message) == earlier.message
        and [e["position"] for e in again.evidence] == earlier.evidence
    ):
        return replace(again, severity=severity, kept=earlier)
    compacted_by = conversation.timeline.step_named(earlier.compacted_by)
    attempts = conversation.compactions.attempted_by(compacted_by) if compacted_by else ()
    return RuleFinding(
        id=earlier.id,
        code=earlier.code,
        severity=severity,
        message=f"{rule.title}. {PURGED_DETAILS}",
        fix=again.fix if again else rule.fix_for(step.call.client),
        cost=again.cost if again else earlier.cost,
        evidence=evidence,
        step=step,
        compaction=attempts[earlier.attempt] if 0 <= earlier.attempt < len(attempts) else None,
        file=step.call.origin.file,
        line=step.call.origin.line,
        kept=earlier,
    )


def _is_founded(finding: RuleFinding) -> bool:
    """Whether a new finding can be trusted. Unavailable text may have held what seems lost or made up."""
    if finding.step and finding.step.call.kept_results:
        return False
    compaction, group = finding.compaction, RULES[finding.code].group
    if compaction is None or group not in ("content", "meaning"):
        return True
    read = [*(compaction.context_after or ()), *(compaction.step.seen if group == "meaning" else ())]
    return not any(entry and entry.message.is_missing for entry in (compaction.summary, *compaction.timeline.at(read)))


def _hash(text: str) -> str:
    return digest(text)[:8].hex()
