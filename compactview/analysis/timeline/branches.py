"""Which steps were continued by a later one, which started a second branch, and which failed and were sent again."""

from compactview.analysis.facts import Facts
from compactview.analysis.linking.writers import is_declared_summary
from compactview.analysis.timeline.positions import Positions
from compactview.analysis.timeline.steps import Step


def continues(step: Step) -> bool:
    """Whether the step takes the conversation further, as far as its own call shows."""
    return step.accepted and not is_declared_summary(step.call)


class Branches:
    def __init__(self) -> None:
        # For a step, the accepted turns that continue from its reply.
        self.continuations = Facts[Step, Step]()
        # For a failed step, the later accepted steps that sent the same request.
        self.retries = Facts[Step, Step]()
        self._failures = Facts[tuple[Positions, bool], Step]()

    def add(self, step: Step) -> None:
        if step.source is not None and continues(step):
            self.continuations.add(step.number, step.source, step)
        request = (step.sent, step.call.asks_for_summary)
        if not step.accepted:
            self._failures.add(step.number, request, step)
            return
        for failed in self._failures.all(request):
            if failed not in self.retries:
                self.retries.add(step.number, failed, step)

    def cut_back(self, number: int) -> None:
        for facts in (self.continuations, self.retries, self._failures):
            facts.cut_back(number)
