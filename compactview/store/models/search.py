"""The folded text that search scans."""

from django.db import models

from compactview.store.models.derived import Conversation


class Passage(models.Model):
    """The text of consecutive messages in a timeline. `store.derive.search_index` writes and scans it."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, db_index=False)
    # The position of its first message.
    start = models.IntegerField()
    # One letter for each message, which says who wrote it.
    voices = models.TextField()
    # Packed, a line for each message.
    lines = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["conversation", "start"], name="passage_in_order")]
