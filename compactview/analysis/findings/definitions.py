"""What a rule is, and what it reports."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, TypedDict

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.preferences import Preferences
from compactview.analysis.timeline.placement import Timeline
from compactview.analysis.timeline.steps import Step, TimelineEntry
from compactview.history.calls import ApiError
from compactview.history.kept_results import KeptFinding

Severity = Literal["error", "warning", "info"]
Group = Literal["swap", "content", "meaning", "waste"]

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")
GROUPS: dict[Group, str] = {
    "swap": "The swap and the request",
    "content": "Lost content",
    "meaning": "Lost meaning",
    "waste": "Waste",
}


class EvidenceItem(TypedDict):
    """One thing that a finding lists: the message it is in, and which of that message's items it is."""

    position: int
    index: int | None
    label: str


def evidence(entries: Iterable[TimelineEntry]) -> list[EvidenceItem]:
    return [EvidenceItem(position=entry.position, index=None, label="") for entry in entries]


@dataclass(slots=True, kw_only=True)
class RuleFinding:
    """A rule sets what it knows; the rest comes from the rule's own defaults and from what was being checked."""

    message: str
    fix: str = ""
    severity: Severity | None = None
    evidence: list[EvidenceItem] = field(default_factory=list)
    cost: int | None = None
    step: Step | None = None
    compaction: AnalysedCompaction | None = None
    # Findings of one rule with the same cause are one finding.
    cause: str = ""
    # Tells apart several findings of one rule on one compaction.
    variant: str = ""
    # The ids of the later findings that were folded into this one.
    repeats: tuple[str, ...] = ()
    # What a purge kept of it, if it dates from before one.
    kept: KeptFinding | None = None
    code: str = ""
    id: str = ""
    file: str = ""
    line: int | None = None

    @property
    def compaction_id(self) -> str | None:
        return self.compaction.id if self.compaction else None


@dataclass(frozen=True, kw_only=True)
class Rule:
    """Its text feeds the pages, the command line and the docs."""

    code: str
    title: str
    group: Group
    severity: Severity
    finds: str
    matters: str
    fix: str
    # A rule looks at each compaction with all that followed it, at each request by itself, or at both.
    check: Callable[[AnalysedCompaction], Iterable[RuleFinding]] | None = None
    inspect: Callable[[Step, Timeline], Iterable[RuleFinding]] | None = None
    # Or at each compaction in the light of what the project's people have set.
    consult: Callable[[AnalysedCompaction, Preferences], Iterable[RuleFinding]] | None = None
    # What the code or the message of an API error holds when it is about this rule's mistake.
    signs: tuple[str, ...] = ()
    # Explains a refusal only where no other rule does.
    is_last_resort: bool = False

    def is_named_by(self, error: ApiError) -> tuple[bool, bool]:
        """By its code, and by its message: the first says more."""
        return error.code in self.signs, any(sign in error.message for sign in self.signs)
