"""Runs the rules over a conversation. After a change, it runs them only where their results may differ."""

from collections.abc import Iterator
from dataclasses import replace

from compactview.analysis import kept_findings, secrets
from compactview.analysis.compactions.api_errors import ERROR_CODES
from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.findings.definitions import Rule, RuleFinding
from compactview.analysis.preferences import Preferences
from compactview.analysis.rules import RULES
from compactview.analysis.stages import Change
from compactview.analysis.timeline.steps import Step
from compactview.history.calls import ApiError
from compactview.history.kept_results import KeptResults
from compactview.history.text import clean, counted
from compactview.history.values import public_id

_BY_PRECEDENCE = sorted(RULES.values(), key=lambda rule: rule.is_last_resort)
# Codes for faults that no rule can see in a request: whatever else is wrong with it was not the reason.
_UNFORESEEABLE = ERROR_CODES.keys() - {marker for rule in RULES.values() for marker in rule.error_markers}


class Review:
    """A conversation and its findings. The rules run when the findings are asked for."""

    def __init__(self, conversation: AnalysedConversation) -> None:
        self.conversation = conversation
        self._by_step: dict[int, list[RuleFinding]] = {}
        self._unchecked: set[int] = set()

    def mark_unchecked(self, change: Change) -> None:
        """Forgets the findings that the change may have affected."""
        conversation = self.conversation
        self._by_step = {number: found for number, found in self._by_step.items() if number < change.first_step}
        self._unchecked.update(
            range(change.first_step, len(conversation.steps) + 1),
            (each.step.number for each in conversation.compactions if each.step.number >= change.first_compaction_step),
            change.retried_steps,
            change.clearing_steps,
        )

    def findings(self) -> list[RuleFinding]:
        """Returns the findings in the order of their steps. Those with one rule and one cause are merged."""
        for number in sorted(self._unchecked):
            self._by_step.pop(number, None)
            if number <= len(self.conversation.steps) and (found := self._check(self.conversation.steps[number - 1])):
                self._by_step[number] = found
        self._unchecked.clear()
        causes: dict[str, list[RuleFinding]] = {}
        for number in sorted(self._by_step):
            for finding in self._by_step[number]:
                causes.setdefault(f"{finding.code} {kept_findings.cause_hash(finding)}", []).append(finding)
        return [_as_one(repeats) for repeats in causes.values()]

    def kept_results(self) -> list[KeptResults]:
        """Returns, for each call, the results that could not be worked out again once its text is gone."""
        self.findings()
        return [
            KeptResults(call.name, dict(links.items()), list(map(kept_findings.kept, self._by_step.get(number, ()))))
            for number, (call, links) in enumerate(self.conversation.calls, 1)
        ]

    def _check(self, step: Step) -> list[RuleFinding]:
        conversation = self.conversation
        found = self._check_request(step)
        for rule in RULES.values():
            if rule.check_step:
                found += (_complete(each, rule, step.id, step, None) for each in rule.check_step(step, conversation))
        for compaction in conversation.compactions.attempted_by(step):
            found += _check_compaction(compaction, conversation.preferences)
        return list(kept_findings.reconciled(step, found, conversation)) if conversation.overview.lacks_text else found

    def _check_request(self, step: Step) -> list[RuleFinding]:
        # A request that was rebuilt from a transcript may differ from the one that was sent.
        error = step.call.error
        if step.call.reconstructed or (step.call.context is None and error is None):
            return []
        refusal = error if error and error.is_refusal else None
        found: list[tuple[Rule, RuleFinding]] = []
        unforeseeable = step.call.context is None or (refusal and refusal.code in _UNFORESEEABLE)
        for rule in _BY_PRECEDENCE[-1:] if unforeseeable else _BY_PRECEDENCE:
            if rule.check_request and not (rule.is_last_resort and refusal and found):
                found += ((rule, finding) for finding in rule.check_request(step, self.conversation))
        if refusal and found:
            found = [_explanation(found, refusal)]
        compactions = self.conversation.compactions
        own = compactions.attempted_by(step) if step.summarises else ()
        concerned = own[0] if own else compactions.carried_by(step) or compactions.expected_by(step)
        return [_complete(finding, rule, step.id, step, concerned) for rule, finding in found]


def _explanation(found: list[tuple[Rule, RuleFinding]], error: ApiError) -> tuple[Rule, RuleFinding]:
    """Returns the finding whose rule best matches the API's error, with the API's words added."""
    rule, finding = max(found, key=lambda pair: pair[0].matches_error(error))
    if not rule.is_last_resort:
        finding.message += f" The API said: “{secrets.shorten(error.message or error.code, 300)}”"
    return rule, finding


def _check_compaction(compaction: AnalysedCompaction, preferences: Preferences) -> Iterator[RuleFinding]:
    for rule in RULES.values():
        if preferences.only_history and rule.group != "swap":
            continue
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
    finding.fix = clean(rule.fix_for(step.call.client, finding.fix))
    finding.severity = finding.severity or rule.severity
    finding.step = finding.step or step
    finding.file, finding.line = finding.step.call.origin
    finding.compaction = finding.compaction or compaction
    return finding


def _as_one(repeats: list[RuleFinding]) -> RuleFinding:
    """Returns one finding for all that have the same cause, with the sum of their costs."""
    first = repeats[0]
    if len(repeats) == 1:
        return first
    costs = [finding.cost for finding in repeats if finding.cost is not None]
    message = f"{first.message} It happened {counted(len(repeats) - 1, 'more time')}."
    later = tuple(finding.id for finding in repeats[1:])
    return replace(first, message=message, cost=sum(costs) if costs else None, repeats=later)
