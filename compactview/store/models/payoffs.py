"""What each summary cost and saved."""

from django.db import models

from compactview.store.models.derived import Compaction


class Payoff(models.Model):
    """What one summary cost and saved. There is no row until a priced call has followed the summary."""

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
    # The fields of the analysis's `Swap`.
    swap = models.JSONField()
