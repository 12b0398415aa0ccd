"""Loads the messages that findings give as their evidence."""

from collections.abc import Sequence
from typing import NamedTuple

from compactview.reports.conversations.originals import entries_at
from compactview.store.annotations.triage import marks_on
from compactview.store.models import Conversation, Finding, Mark
from compactview.web.display.messages import Attachment, DisplayedMessage, load_for_display

MAX_EVIDENCE = 12


class EvidenceItem(NamedTuple):
    displayed: DisplayedMessage
    label: str
    attachment: Attachment | None


class FindingWithEvidence(NamedTuple):
    """A finding, the evidence to show, the number of further items that are not shown, and its triage history."""

    finding: Finding
    evidence: list[EvidenceItem]
    unlisted: int
    marks: list[Mark]


def with_evidence(conversation: Conversation, findings: Sequence[Finding]) -> list[FindingWithEvidence]:
    positions = [item["position"] for finding in findings for item in finding.evidence[:MAX_EVIDENCE]]
    by_position = load_for_display(conversation, entries_at(conversation, positions).values())
    marks = marks_on(conversation, findings)
    result = []
    for finding in findings:
        evidence = []
        for item in finding.evidence[:MAX_EVIDENCE]:
            if displayed := by_position.get(item["position"]):
                index = item["index"]
                attachment = displayed.attachment(index) if index is not None and index < len(displayed.items) else None
                evidence.append(EvidenceItem(displayed, item["label"], attachment))
        result.append(FindingWithEvidence(finding, evidence, len(finding.evidence) - len(evidence), marks[finding.id]))
    return result
