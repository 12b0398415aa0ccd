"""What it cost to send large messages again."""

from django.db import models

from compactview.store.models.derived import Call, Conversation


class CarriedMessage(models.Model):
    """A large message, or the part of one that is of one kind. Its tokens, and so its cost, are an estimate."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, db_index=False)
    position = models.IntegerField()
    # See `analysis.context.kinds`.
    kind = models.TextField()
    # The call that brought the message, and that call's time. Filters go by these.
    call = models.ForeignKey(Call, models.DO_NOTHING, db_constraint=False, db_index=False)
    slot = models.IntegerField(null=True)
    tokens = models.BigIntegerField()
    # How many later prompts held it, how many of those have no price, and what it cost in the others.
    sends = models.IntegerField()
    unpriced_sends = models.IntegerField()
    cost = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["conversation", "position", "kind"], name="carried_in_order")]
        indexes = [models.Index(fields=["slot", "cost"], name="carried_by_time")]
