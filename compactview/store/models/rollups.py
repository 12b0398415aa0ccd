"""Sums of calls, from which costs are read."""

from django.db import models

from compactview.store.models.derived import Conversation, CostByCause


class Rollup(CostByCause):
    """The sums over neighbouring calls that no filter can tell apart. Costs are read from these, not from the calls."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, db_index=False)
    # The step of its first call.
    step = models.IntegerField()
    slot = models.IntegerField(null=True, db_index=True)
    model = models.TextField()
    tags = models.TextField()

    # A call that used several models counts for the one that answered, as does its top-level cost.
    calls = models.IntegerField()
    unpriced_calls = models.IntegerField()
    calls_without_usage = models.IntegerField()
    lower_bound_calls = models.IntegerField()
    # An estimate of what those calls cost beyond what was recorded.
    missing_cost = models.BigIntegerField(default=0)
    unrecorded_subagents = models.IntegerField(default=0)
    unpriced_iterations = models.IntegerField()
    top_level_cost = models.BigIntegerField()

    # The cost, split by what it paid for.
    replies = models.BigIntegerField()
    summaries = models.BigIntegerField()
    failed_summaries = models.BigIntegerField()
    cache_rebuilds = models.BigIntegerField()
    # The same cost, split by token type.
    input_cost = models.BigIntegerField()
    output_cost = models.BigIntegerField()
    cache_read_cost = models.BigIntegerField()
    cache_write_cost = models.BigIntegerField()
    searches_cost = models.BigIntegerField()
    # The causes `preamble` and `history` together, split by the kinds of `analysis.context.kinds`.
    carrying_costs = models.JSONField(default=dict)

    input = models.BigIntegerField()
    output = models.BigIntegerField()
    cache_read = models.BigIntegerField()
    cache_write = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["conversation", "step", "model"], name="rollup_in_order")]
