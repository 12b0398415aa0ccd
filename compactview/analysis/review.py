"""Runs the rules over a conversation, again only where it has changed."""

from collections.abc import Iterator

from compactview.analysis.compactions import Compaction
from compactview.analysis.conversations import Conversation
from compactview.analysis.findings import Finding
from compactview.analysis.rules import RULES
from compactview.history.text import clean
from compactview.history.values import public_id


class Review:
    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self._by_step: dict[int, list[Finding]] = {}

    def findings(self) -> list[Finding]:
        for step in self.conversation.steps[self.conversation.changed_from - 1 :]:
            self._by_step.pop(step.number, None)
            if found := [finding for attempt in step.attempts for finding in _check(attempt)]:
                self._by_step[step.number] = found
        return [finding for number in sorted(self._by_step) for finding in self._by_step[number]]


def _check(compaction: Compaction) -> Iterator[Finding]:
    for rule in RULES.values():
        for finding in rule.check(compaction):
            finding.code = rule.code
            finding.id = public_id(compaction.id, rule.code)
            finding.message = clean(finding.message)
            finding.fix = clean(finding.fix or rule.fix)
            finding.severity = finding.severity or rule.severity
            finding.step = finding.step or compaction.step
            finding.file, finding.line = finding.step.call.origin
            finding.compaction = compaction
            yield finding
