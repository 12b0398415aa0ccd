"""What a call without final token counts probably cost beyond what was recorded. It is never added to that."""

from compactview.analysis.timeline.steps import Step
from compactview.analysis.timeline.timeline import Timeline
from compactview.analysis.timeline.token_counts import characters_in
from compactview.history.usage import Tokens
from compactview.pricing.bills import Cost, rates_for


def missing_cost(step: Step, timeline: Timeline) -> int:
    """The estimate errs low: it cannot see hidden thinking, and takes a missing prompt to be read from the cache."""
    call, usage = step.call, step.call.usage
    if usage is None or usage.final:
        return 0
    output = timeline.tokens.estimate(characters_in([call.reply]), step) if call.reply else 0
    before = step.source.tokens if step.source and not usage.top_level.prompt else None
    missing = Tokens(output=max(0, output - usage.top_level.output), cache_read=before.prompt if before else 0)
    rates = rates_for(call, step.bill.prices, usage.top_level.prompt + missing.prompt)
    return sum(Cost.of(missing, rates)) if rates else 0
