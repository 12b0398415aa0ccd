"""Findings with the evidence that they point at."""

from collections.abc import Sequence
from typing import NamedTuple

from compactview.reports.originals import entries_at
from compactview.store.models import Conversation, Finding, Mark
from compactview.store.triage import marks_on
from compactview.web.recorded.reading import Attachment, Reading, read

MAX_EXHIBITS = 12


class Exhibit(NamedTuple):
    reading: Reading
    label: str
    attachment: Attachment | None


class Evidenced(NamedTuple):
    finding: Finding
    exhibits: list[Exhibit]
    unlisted: int
    marks: list[Mark]


def with_evidence(conversation: Conversation, findings: Sequence[Finding]) -> list[Evidenced]:
    positions = [exhibit["position"] for finding in findings for exhibit in finding.exhibits[:MAX_EXHIBITS]]
    readings = read(conversation, entries_at(conversation, positions).values())
    marks = marks_on(conversation, findings)
    result = []
    for finding in findings:
        exhibits = []
        for exhibit in finding.exhibits[:MAX_EXHIBITS]:
            if reading := readings.get(exhibit["position"]):
                index = exhibit["index"]
                attachment = reading.attachment(index) if index is not None and index < len(reading.items) else None
                exhibits.append(Exhibit(reading, exhibit["label"], attachment))
        result.append(Evidenced(finding, exhibits, len(finding.exhibits) - len(exhibits), marks[finding.id]))
    return result
