"""Runs the rules over a conversation, again only where it has changed."""

from collections.abc import Iterator
from dataclasses import replace

from compactview.analysis import secrets
from compactview.analysis.compactions.api_errors import ERROR_CODES
from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.findings import after_purges
from compactview.analysis.findings.definitions import Rule, RuleFinding
from compactview.analysis.preferences import Preferences
from compactview.analysis.rules import RULES
from compactview.analysis.timeline.steps import Step
from compactview.history.calls import ApiError
from compactview.history.kept_results import KeptResults
from compactview.history.text import clean, counted, one_line
from compactview.history.values import public_id

_BY_PRECEDENCE = sorted(RULES.values(), key=lambda rule: rule.is_last_resort)
# Codes for faults that no rule can see in a request: whatever else is wrong with it was not the reason.
_UNFORESEEABLE = ERROR_CODES.keys() - {marker for rule in RULES.values() for marker in rule.error_markers}


class Review:
    def __init__(self, conversation: AnalysedConversation) -> None:
        self.conversation = conversation
        self._by_step: dict[int, list[RuleFinding]] = {}

    def findings(self) -> list[RuleFinding]:
        named = {step.call.name: step for step in self.conversation.steps} if self.conversation.lacks_text else {}
        for step in self.conversation.steps[self.conversation.changed_from - 1 :]:
            self._by_step.pop(step.number, None)
            found = self._inspect(step) + [
                finding for attempt in step.attempts for finding in _check(attempt, self.conversation.preferences)
            ]
            if named:
                found = list(after_purges.reconciled(step, found, named))
            if found:
                self._by_step[step.number] = found
        causes: dict[str, list[RuleFinding]] = {}
        for number in sorted(self._by_step):
            for finding in self._by_step[number]:
                causes.setdefault(f"{finding.code} {after_purges.cause_hash(finding)}", []).append(finding)
        return [_as_one(repeats) for repeats in causes.values()]

    def kept_results(self) -> list[KeptResults]:
        """What a purge has to keep of each call."""
        self.findings()
        return [
            KeptResults(step.call.name, step.links, list(map(after_purges.kept, self._by_step.get(step.number, ()))))
            for step in self.conversation.steps
        ]

    def _inspect(self, step: Step) -> list[RuleFinding]:
        # A transcript holds no requests, only what can be rebuilt of them.
        if step.call.context is None or step.call.sessions:
            return []
        error = step.call.error
        refusal = error if error and error.is_refusal else None
        found: list[tuple[Rule, RuleFinding]] = []
        unforeseeable = refusal and refusal.code in _UNFORESEEABLE
        for rule in _BY_PRECEDENCE[-1:] if unforeseeable else _BY_PRECEDENCE:
            if rule.check_request and not (rule.is_last_resort and refusal and found):
                found += ((rule, finding) for finding in rule.check_request(step, self.conversation.timeline))
        if refusal and found:
            found = [_explanation(found, refusal)]
        concerned = next((attempt for attempt in step.attempts if step.summarises), step.carried or step.under)
        return [_complete(finding, rule, step.id, step, concerned) for rule, finding in found]


def _explanation(found: list[tuple[Rule, RuleFinding]], error: ApiError) -> tuple[Rule, RuleFinding]:
    """Of the rules that could explain a refusal, the one that the API names."""
    rule, finding = max(found, key=lambda pair: pair[0].matches_error(error))
    if not rule.is_last_resort:
        finding.message += f" The API said: “{one_line(error.message or error.code, 300)}”"
    return rule, finding


def _check(compaction: AnalysedCompaction, preferences: Preferences) -> Iterator[RuleFinding]:
    for rule in RULES.values():
        found = list(rule.check_compaction(compaction)) if rule.check_compaction else []
        if rule.check_with_preferences:
            found += rule.check_with_preferences(compaction, preferences)
        for finding in found:
            yield _complete(finding, rule, compaction.id, compaction.step, compaction)


def _complete(
    finding: RuleFinding, rule: Rule, anchor: str, step: Step, compaction: AnalysedCompaction | None
) -> RuleFinding:
    finding.code = rule.code
    finding.id = public_id(anchor, rule.code, finding.variant)
    # A message may quote the conversation, and it travels to CI logs and alerts.
    finding.message = secrets.mask(clean(finding.message))
    finding.fix = clean(finding.fix or rule.fix)
    finding.severity = finding.severity or rule.severity
    finding.step = finding.step or step
    finding.file, finding.line = finding.step.call.origin
    finding.compaction = finding.compaction or compaction
    return finding


def _as_one(repeats: list[RuleFinding]) -> RuleFinding:
    """One cause gives one finding, however many calls repeat it."""
    first = repeats[0]
    if len(repeats) == 1:
        return first
    costs = [finding.cost for finding in repeats if finding.cost is not None]
    message = f"{first.message} It happened {counted(len(repeats) - 1, 'more time')}."
    later = tuple(finding.id for finding in repeats[1:])
    return replace(first, message=message, cost=sum(costs) if costs else None, repeats=later)
