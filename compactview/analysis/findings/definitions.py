"""The types that a rule is written with: `Rule` describes one kind of problem, `RuleFinding` one occurrence."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypedDict

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.preferences import Preferences
from compactview.analysis.timeline.steps import Step, TimelineEntry
from compactview.history.calls import ApiError
from compactview.history.kept_results import KeptFinding

Severity = Literal["error", "warning", "info"]
Group = Literal["swap", "content", "meaning", "waste"]

ANY_CLIENT = "a ready-made client"
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")
GROUPS: dict[Group, str] = {
    "swap": "The swap and the request",
    "content": "Lost content",
    "meaning": "Lost meaning",
    "waste": "Waste",
}


class EvidenceItem(TypedDict):
    """A message that a finding points to. If it is about one attachment of that message, `index` says which."""

    position: int
    index: int | None
    label: str


def evidence(entries: Iterable[TimelineEntry]) -> list[EvidenceItem]:
    """Return evidence that points to each of these messages as a whole."""
    return [EvidenceItem(position=entry.position, index=None, label="") for entry in entries]


@dataclass(slots=True, kw_only=True)
class RuleFinding:
    """One problem that a rule found. Only `message` is required: the rest defaults to the rule and what it checked."""

    message: str
    fix: str = ""
    severity: Severity | None = None
    evidence: list[EvidenceItem] = field(default_factory=list)
    # The money that the problem wasted, in nano-dollars, if that is known.
    cost: int | None = None
    step: Step | None = None
    compaction: AnalysedCompaction | None = None
    # Findings of one rule that have the same cause are merged into one.
    cause: str = ""
    # A rule that reports several findings on one compaction gives each its own variant, so that their ids differ.
    variant: str = ""
    # Rules leave the remaining fields alone. This one lists the ids of the findings that were merged into this one.
    repeats: tuple[str, ...] = ()
    # What was saved of this finding before the text of its conversation became unavailable.
    kept: KeptFinding | None = None
    code: str = ""
    id: str = ""
    file: str = ""
    line: int | None = None

    @property
    def compaction_id(self) -> str | None:
        return self.compaction.id if self.compaction else None


class SummaryAdvice(NamedTuple):
    """What suggested summary instructions say to prevent one kind of loss."""

    # The kind of loss, as a heading.
    name: str
    advice: str
    # Advice with a lower number comes first, because that loss does more harm.
    order: int = 100
    # Whether the instructions quote the lost text. An attachment has no text to quote.
    quotes: bool = False


@dataclass(frozen=True, kw_only=True)
class Rule:
    """One kind of finding: how it is detected, how it is explained, and how the rest of the product treats it."""

    code: str
    title: str
    group: Group
    severity: Severity
    # What it finds, why that matters and how to fix it, for the pages, the command line and docs/findings.md.
    finds: str
    matters: str
    fix: str
    # `fix` is for people who write their own client. These are for the users of a finished one, by `Call.client`
    # or else under `ANY_CLIENT`.
    client_fixes: Mapping[str, str] = field(default_factory=dict, hash=False)

    # A rule sets at least one of these four functions. The first is given each compaction, with the calls after it.
    check_compaction: Callable[[AnalysedCompaction], Iterable[RuleFinding]] | None = None
    # The second is given each request that was recorded as it was sent.
    check_request: Callable[[Step, AnalysedConversation], Iterable[RuleFinding]] | None = None
    # The third is like the first, for a rule that needs the project's settings, such as its pinned phrases.
    check_with_preferences: Callable[[AnalysedCompaction, Preferences], Iterable[RuleFinding]] | None = None
    # The fourth is given each step, whether its request was recorded or rebuilt from a transcript.
    check_step: Callable[[Step, AnalysedConversation], Iterable[RuleFinding]] | None = None
    # The error codes, or parts of error messages, with which the API rejects this mistake.
    error_markers: tuple[str, ...] = ()
    # Whether the rule reports a rejected request only if no other rule explains the rejection.
    is_last_resort: bool = False

    # Whether lists show it ahead of other findings of the same severity, as they do for what the model had to obey.
    sorts_first: bool = False
    # Whether the Compaction page shows the request with this finding, rather than the first one after the swap.
    shows_request: bool = False
    # How the Compaction page marks the messages in the evidence. In the group "content" they are marked as lost.
    marks_evidence_as: Literal["vanished", "sent twice"] | None = None
    # Whether the finding links to the suggested summary instructions, and what those say about it.
    links_to_instructions: bool = False
    summary_advice: SummaryAdvice | None = None

    # The sentence that says how a corrected compaction request avoids the mistake, and whether its messages have to
    # be rebuilt for that instead of being copied from the failed request.
    correction: str = ""
    correction_rebuilds_messages: bool = False
    # What a request that resumes the conversation has to restore: the block, or the messages that should follow it.
    resume_restores: Literal["block", "tail"] | None = None
    # A warning that is shown with such a request if the last call made this mistake.
    resume_warning: str = ""

    def fix_for(self, client: str, exact_fix: str = "") -> str:
        """`exact_fix` is a finding's own. Like `fix`, it is for people who can change their client."""
        for_users = self.client_fixes.get(client) or (client and self.client_fixes.get(ANY_CLIENT))
        return for_users or exact_fix or self.fix

    def shared_fix(self, *fixes: str) -> str:
        """Return the fix to show for a group of findings with these fixes: a client's own if they all have that."""
        return next((fix for fix in self.client_fixes.values() if {fix} == set(fixes)), self.fix)

    def matches_error(self, error: ApiError) -> tuple[bool, bool]:
        """Return whether the error's code, and whether its message, has a marker. A matching code sorts higher."""
        return error.code in self.error_markers, any(marker in error.message for marker in self.error_markers)
