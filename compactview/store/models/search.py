"""What search reads. A migration puts the database's own text index on both `words` columns."""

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
    # Its distinct words. They are null until a server has found the time to list them.
    words = models.TextField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["conversation", "start"], name="passage_in_order")]
        indexes = [models.Index(fields=["id"], condition=models.Q(words=None), name="passage_not_indexed")]


class WordPairs(models.Model):
    """Which words of a passage are neighbours. It is out of date while the passage's `words` are null.

    It has its own table because SQLite would read through a passage's text to reach another column.
    """

    passage = models.OneToOneField(Passage, models.CASCADE, primary_key=True)
    # See `store.derive.word_pairs`.
    bits = models.BinaryField()


class SearchableStatement(models.Model):
    """Something that a person typed, whether or not a compaction followed. `Statement` holds its fates."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, db_index=False)
    # The position of the message that holds it.
    position = models.IntegerField()
    # A hash of the text and context, so that a changed text is a new row, without the old one's vector.
    digest = models.BigIntegerField()
    # Secrets are masked. `context` is the question or the proposal that it replies to.
    text = models.TextField()
    context = models.TextField()
    # The stems of its words.
    words = models.TextField()
    # What it means, as one signed byte for each dimension. It is null until a server with the model has embedded it.
    vector = models.BinaryField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["conversation", "position", "digest"], name="searchable_statement_once")
        ]
        indexes = [models.Index(fields=["id"], condition=models.Q(vector=None), name="statement_not_embedded")]
