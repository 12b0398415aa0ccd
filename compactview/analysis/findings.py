"""What a rule is, and what it reports."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, TypedDict

from compactview.analysis.compactions import Compaction
from compactview.analysis.steps import Step

Severity = Literal["error", "warning", "info"]
Group = Literal["swap", "content"]

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")
GROUPS: dict[Group, str] = {"swap": "The swap and the request", "content": "Lost content"}


class Exhibit(TypedDict):
    """One thing that a finding lists: the message it is in, and which of that message's items it is."""

    position: int
    index: int | None
    label: str


@dataclass(slots=True, kw_only=True)
class Finding:
    """A rule sets what it knows; the rest comes from the rule's own defaults and from what was being checked."""

    message: str
    fix: str = ""
    severity: Severity | None = None
    exhibits: list[Exhibit] = field(default_factory=list)
    cost: int | None = None
    step: Step | None = None
    compaction: Compaction | None = None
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
    check: Callable[[Compaction], Iterable[Finding]]
