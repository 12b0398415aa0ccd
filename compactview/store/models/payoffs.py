"""What each summary cost and saved."""

from django.db import models

from compactview.store.models.derived import Compaction


class Payoff(models.Model):
    """An `analysis.payoffs.Payoff`. A summary that no priced call has followed has none."""

    compaction = models.OneToOneField(Compaction, models.CASCADE, primary_key=True)
    dropped = models.BigIntegerField()
    floor = models.BigIntegerField()
    summary_cost = models.BigIntegerField()
    rebuild_cost = models.BigIntegerField()
    saving = models.BigIntegerField()
    net = models.BigIntegerField()
    calls = models.IntegerField()
    break_even = models.IntegerField(null=True)
    necessary = models.BooleanField()
    # `[calls, net]` pairs.
    curve = models.JSONField()
    # An `analysis.payoffs.Swap`.
    swap = models.JSONField()
