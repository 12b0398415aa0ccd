"""What people had said before each compaction, and what became of it."""

from django.db import models

from compactview.store.models.derived import Compaction


class Statement(models.Model):
    """One statement at one compaction. The same statement has a further row at each later compaction."""

    class Fate(models.TextChoices):
        KEPT = "kept"
        QUOTED = "quoted"
        REWORDED = "reworded"
        MISSING = "missing"

    compaction = models.ForeignKey(Compaction, models.CASCADE, db_index=False, related_name="statements")
    # From 1: the missing ones first, those most likely to matter on top, and then the others as they were said.
    number = models.IntegerField()
    # Where it was said: the message's position in the timeline, and the call that first carried that message.
    position = models.IntegerField()
    file = models.TextField()
    line = models.BigIntegerField(null=True)
    # Secrets are masked in these three. `context` is the question or the proposal that it replies to.
    text = models.TextField()
    context = models.TextField()
    closest = models.TextField()
    fate = models.CharField(max_length=10, choices=Fate)
    # How likely it still matters, from 0 to 1.
    rank = models.FloatField()
    # Whether it is kept only because the client or a hook put it back.
    is_restored = models.BooleanField()
    # Whether it was said before the previous compaction, and was still there after it.
    was_carried = models.BooleanField()
    # Whether it is missing by a wide margin.
    is_certain = models.BooleanField()
    # The compaction since which it has been missing: this one or an earlier one.
    dropped_at = models.ForeignKey(
        Compaction, models.DO_NOTHING, null=True, db_constraint=False, db_index=False, related_name="+"
    )

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["compaction", "number"], name="statement_in_order")]
