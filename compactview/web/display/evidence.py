"""Findings with the evidence that they point at."""

from collections.abc import Sequence
from typing import NamedTuple

from compactview.reports.conversations.originals import entries_at
from compactview.store.annotations.triage import marks_on
from compactview.store.models import Conversation, Finding, Mark
from compactview.web.display.messages import Attachment, Reading, read

MAX_EVIDENCE = 12


class EvidenceItem(NamedTuple):
    reading: Reading
    label: str
    attachment: Attachment | None


class Evidenced(NamedTuple):
    finding: Finding
    evidence: list[EvidenceItem]
    unlisted: int
    marks: list[Mark]


def with_evidence(conversation: Conversation, findings: Sequence[Finding]) -> list[Evidenced]:
    positions = [evidence_item["position"] for finding in findings for evidence_item in finding.evidence[:MAX_EVIDENCE]]
    readings = read(conversation, entries_at(conversation, positions).values())
    marks = marks_on(conversation, findings)
    result = []
    for finding in findings:
        evidence = []
        for evidence_item in finding.evidence[:MAX_EVIDENCE]:
            if reading := readings.get(evidence_item["position"]):
                index = evidence_item["index"]
                attachment = reading.attachment(index) if index is not None and index < len(reading.items) else None
                evidence.append(EvidenceItem(reading, evidence_item["label"], attachment))
        result.append(Evidenced(finding, evidence, len(finding.evidence) - len(evidence), marks[finding.id]))
    return result
