"""Sums a conversation's calls into the rows of `Rollup`."""

from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.costs.missing_usage import missing_cost
from compactview.analysis.timeline.steps import Step
from compactview.history.text import one_line
from compactview.store.database.bulk import Row
from compactview.store.derive import rows, tags
from compactview.store.models import Rollup, UsageIteration

# A row sums steps from only one block of this size, so a new call makes at most this many steps be summed again.
_BLOCK = 64
_KEY = ("id", "conversation", "step", "slot", "model", "tags")
SUMS = tuple(field.name for field in Rollup._meta.fields if field.name not in (*_KEY, "carrying_costs"))
KIND_OF = {
    UsageIteration.Purpose.REPLY.value: "replies",
    UsageIteration.Purpose.SUMMARY.value: "summaries",
    UsageIteration.Purpose.FAILED_SUMMARY.value: "failed_summaries",
}


def block_start(step: int) -> int:
    return step - (step - 1) % _BLOCK


def rollups(conversation: AnalysedConversation, start: int) -> list[Row]:
    """Returns the rows for the steps from `start` on, which must be the first step of a block."""
    found: dict[tuple[int, int | None, str, str], Row] = {}
    for step in conversation.steps[start - 1 :]:
        if not step.call.is_recorded:
            continue
        bill, usage = step.bill, step.call.usage
        slot, packed = rows.slot(step.call.started_at), tags.pack(step.call.tags)
        for index, charge in enumerate(bill.charges or [None]):
            model = one_line(charge.model if charge else step.call.model)
            key = (block_start(step.number), slot, model, packed)
            if key not in found:
                place: Row = {"conversation_id": conversation.id, "step": step.number, "slot": slot}
                found[key] = place | {"model": model, "tags": packed, "carrying_costs": {}} | dict.fromkeys(SUMS, 0)
            row = found[key]
            if charge is not None:
                _add_charge(row, step, index, conversation)
            if index == _answering(step):
                row["calls"] += 1
                row["unpriced_calls"] += bill.unpriced
                row["calls_without_usage"] += usage is None and bill.total is None
                row["lower_bound_calls"] += usage is not None and not usage.final
                row["missing_cost"] += missing_cost(step, conversation.timeline)
                row["unrecorded_subagents"] += step.call.unrecorded_subagents
                row["top_level_cost"] += bill.top_level or 0
    return list(found.values())


def _answering(step: Step) -> int:
    """Returns the index of the charge under whose model the call itself is counted."""
    return max(step.reply_charges, default=0) if len(step.bill.charges) > 1 else 0


def _add_charge(row: Row, step: Step, index: int, conversation: AnalysedConversation) -> None:
    charge, compactions = step.bill.charges[index], conversation.compactions
    tokens, cost = charge.tokens, charge.cost
    row["input"] += tokens.input
    row["output"] += tokens.output
    row["cache_read"] += tokens.cache_read
    row["cache_write"] += tokens.cache_write
    if cost is None:
        row["unpriced_iterations"] += 1
        return
    row["input_cost"] += cost.input
    row["output_cost"] += cost.output
    row["cache_read_cost"] += cost.cache_read
    row["cache_write_cost"] += cost.cache_write
    row["searches_cost"] += cost.searches
    for column, amount in conversation.causes.of(step)[index].causes.columns().items():
        row[column] += amount
    if prompt := conversation.context.prompts_of(step).get(index):
        for kind, amount in prompt.cost_by_kind():
            row["carrying_costs"][kind] = row["carrying_costs"].get(kind, 0) + amount
    rebuild = rows.rebuild_cost(step, index, compactions)
    row["cache_rebuilds"] += rebuild
    row[KIND_OF[rows.purpose(step, index, compactions)]] += sum(cost) - rebuild
