"""The archive: what was imported. Every key includes the project, so nothing is shared between projects."""

from django.db import models
from django.utils import timezone

from compactview.history.records import MAX_PROJECT_NAME

# A sample call was read from this file and has this tag, in a project that is `synthetic`.
SAMPLE_FILE = "samples.jsonl"
SAMPLE_TAG = "synthetic=true"


class Project(models.Model):
    name = models.CharField(max_length=MAX_PROJECT_NAME, unique=True)
    # Whether the samples were loaded into it. It may hold real records too.
    synthetic = models.BooleanField(default=False)
    # Counts the times that its derived rows were written, which tells an open page that it is behind.
    writes = models.BigIntegerField(default=0)
    # After how many days a conversation's text is purged; null for never.
    retention_days = models.PositiveIntegerField(null=True)
    # While this is false, an import can skip looking for removed text.
    has_purges = models.BooleanField(default=False)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def holds_only_samples(self) -> bool:
        # Imported here, since the derived models refer to this one.
        from compactview.store.models.derived import Call

        calls = Call.objects.filter(conversation__project=self)
        return self.synthetic and not calls.exclude(Call.is_scripted()).exists()

    def count_write(self) -> None:
        Project.objects.filter(pk=self.pk).update(writes=models.F("writes") + 1)


class Blob(models.Model):
    """A message, or the base64 text of a file in one, stored once."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    key = models.BinaryField()
    data = models.BinaryField()
    # The keys of the files that were taken out of this message, in order.
    attachments = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="blob_once")]


class Node(models.Model):
    """A list of messages, stored as its last message and the node of the list before it, so prefixes are shared."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    key = models.BinaryField()
    parent = models.BinaryField()
    message = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="node_once")]


class RecordGroup(models.Model):
    """Records that might belong together, and so are analysed together. Record groups merge and never split.

    A record group is `stale` while it waits for analysis. A worker reserves it by setting `claimed_until`.
    """

    project = models.ForeignKey(Project, models.CASCADE)
    # Compressed bytes, to judge how many record groups fit in memory together.
    weight = models.BigIntegerField(default=0)
    stale = models.BooleanField(default=True, db_index=True)
    # `revision` counts every change. `reshapes` counts those that did more than add records, such as a merge, after
    # which an analysis that is kept in memory has to start again.
    revision = models.IntegerField(default=0)
    reshapes = models.IntegerField(default=0)
    # Counts the times that its derived rows were written.
    writes = models.IntegerField(default=0)
    # The version of the analysis that made its links and rows.
    version = models.IntegerField()
    claimed_until = models.DateTimeField(null=True)
    failure = models.TextField(default="")
    # When its latest record arrived.
    received_at = models.DateTimeField(default=timezone.now)


class Link(models.Model):
    """A link key that a record group provides (`offered`) or refers to. See `analysis.linking.link_keys`."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    key = models.BigIntegerField()
    record_group = models.ForeignKey(RecordGroup, models.CASCADE)
    offered = models.BooleanField()

    class Meta:
        indexes = [models.Index(fields=["project", "key"], name="link_by_key")]


class Record(models.Model):
    """A `history.records.Record`. Its id is the order in which records were first read."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    key = models.BinaryField()
    record_group = models.ForeignKey(RecordGroup, models.RESTRICT)
    format = models.CharField(max_length=20)
    file = models.TextField()
    line = models.BigIntegerField(null=True)
    user = models.TextField()
    # Packed JSON: everything but the messages, such as times, usage and labels.
    envelope = models.BinaryField()
    # A node's key; empty for an empty history, null if no request was recorded.
    context = models.BinaryField(null=True)
    # The keys of the blobs that it holds outside its history, concatenated.
    messages = models.BinaryField()
    # The parts of the original input that only an export needs.
    remainder = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="record_once")]


class Tombstone(models.Model):
    """The hash of something that was removed. It keeps that from coming back when its file is imported again."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    key = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="tombstone_once")]


class ImportedFile(models.Model):
    """The latest reading of one file, with its progress while it lasts."""

    name = models.TextField()
    # Who sent it with `import --to`, and from which machine.
    sender = models.TextField(default="")
    # A hash of the path and of the labels given; empty for uploads and standard input, which cannot be read again.
    identity = models.CharField(max_length=32, db_index=True)
    # Size and modification time when it was last read to the end.
    fingerprint = models.CharField(max_length=60)
    # Where that reading ended, and what it had counted by then. It is ignored while there is no fingerprint.
    bookmark = models.JSONField(default=dict)
    projects = models.ManyToManyField(Project, related_name="files")
    format = models.CharField(max_length=40)
    size = models.BigIntegerField(null=True)
    bytes_read = models.BigIntegerField(default=0)
    # What `added` and `duplicates` count: "call", or "line" in a file that holds transcripts.
    unit = models.CharField(max_length=10, default="call")
    added = models.IntegerField(default=0)
    duplicates = models.IntegerField(default=0)
    # How many of the duplicates were left out because their conversation was deleted.
    deleted = models.IntegerField(default=0)
    passed_over = models.IntegerField(default=0)
    # `[line, message]` pairs.
    problems = models.JSONField(default=list)
    updated_at = models.DateTimeField(default=timezone.now)
    finished = models.BooleanField(default=False)
