"""The folded text that search scans."""

from django.db import models

from compactview.store.models.derived import Conversation


class Passage(models.Model):
    """A run of a conversation's timeline, as `store.search_index` reads it."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, db_index=False)
    # The position of its first message.
    start = models.IntegerField()
    # A letter for each message.
    voices = models.TextField()
    # Packed, a line for each message.
    lines = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["conversation", "start"], name="passage_in_order")]
