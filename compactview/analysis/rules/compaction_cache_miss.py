"""Finds a summary call that paid the full price for a history that was still in the prompt cache."""

from collections.abc import Iterator

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.costs.cache_breaks import request_changes
from compactview.analysis.findings.definitions import ANY_CLIENT, Rule, RuleFinding
from compactview.analysis.timeline import caches
from compactview.history.calls import CLAUDE_CODE
from compactview.history.usage import Tokens
from compactview.pricing.bills import Cost
from compactview.pricing.money import dollars


def check_compaction(compaction: AnalysedCompaction) -> Iterator[RuleFinding]:
    last, payer = compaction.before, compaction.payer
    if last is not None and last.number > payer.number:
        # That call was made while the summary was being written, so the summary call could not read its cache.
        last = payer.source
    if last is None or not compaction.charges or compaction.measured_before is not None:
        return
    charge = payer.bill.charges[compaction.charges[0]]
    readable = min(caches.cached_tokens(last), charge.tokens.prompt)
    if readable < caches.SMALLEST_CACHED or 10 * charge.tokens.cache_read >= readable:
        return
    if not caches.is_predictable(last) or not caches.is_alive(last, payer.call.started_at):
        return
    cost = None
    # A cache belongs to one model, so reading it would have been billed at the previous call's rates.
    rates = last.bill.charges[last.reply_charges[-1]].rates
    if rates and charge.cost:
        missed = readable - charge.tokens.cache_read
        uncached = charge.tokens.input + charge.tokens.cache_write
        paid = (charge.cost.input + charge.cost.cache_write) * missed // uncached
        cost = max(0, paid - Cost.of(Tokens(cache_read=missed), rates).cache_read)
    is_by_design = payer.call.boundary is not None and payer.call.boundary.has_own_prompt
    own_prompt = ["system prompt", "tools"] if is_by_design else []
    changes = " and ".join([*request_changes(last.call, payer.call), *own_prompt])
    why = (
        f"It differs from the call before in its {changes}." if changes else "The recording does not show what changed."
    )
    extra = f", which cost {dollars(cost)} extra" if cost else ""
    yield RuleFinding(
        message=f"The summary call read {charge.tokens.cache_read:,} of {readable:,} cached tokens{extra}. {why}",
        cost=cost,
        cause=changes,
    )


RULE = Rule(
    code="compaction-cache-miss",
    title="Summary call missed the cache",
    group="waste",
    severity="warning",
    finds="A summary call that read under a tenth of what the call before had cached, while that cache was still "
    "alive. Its cost is what those tokens were billed, less their price as cache reads.",
    matters="The whole history is billed again at the full input rate, many times what a cache read costs.",
    fix="Ask for the summary with the same model, system prompt, tools, thinking settings and cache marks as "
    "other calls.",
    client_fixes={
        CLAUDE_CODE: "Run `/compact` before you change the model, the effort or the MCP servers, not after.",
        ANY_CLIENT: "The client decides how it asks for a summary. To pay less, compact less often or have a cheaper "
        "model write the summary.",
    },
    check_compaction=check_compaction,
)
