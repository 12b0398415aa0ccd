"""Compactions that were tried again against the API."""

from datetime import timedelta

from django.db import models
from django.urls import reverse
from django.utils import timezone

from compactview.history.calls import ApiError
from compactview.store.models.archive import Project
from compactview.store.models.derived import Call, Compaction

# A running trial that has been silent for this long has lost its server.
SILENCE = timedelta(seconds=60)


class Trial(models.Model):
    """A recorded history that was sent to be summarised again. It is not a `Call`, so no cost total includes it."""

    id = models.CharField(max_length=12, primary_key=True)
    project = models.ForeignKey(Project, models.CASCADE)
    # Derived rows come and go; their ids stay. A late record can withdraw a compaction, but not its call.
    compaction = models.ForeignKey(Compaction, models.DO_NOTHING, db_constraint=False)
    call = models.ForeignKey(Call, models.DO_NOTHING, db_constraint=False, related_name="+")
    started_at = models.DateTimeField(default=timezone.now)
    heard_at = models.DateTimeField(default=timezone.now)

    fingerprint = models.CharField(max_length=12)
    model = models.TextField()
    max_tokens = models.IntegerField()
    instructions = models.TextField()
    # How many messages of the compaction's history were summarised.
    cut = models.IntegerField()
    summary_as_text = models.BooleanField()

    # A compaction's `Outcome`. It is empty until the call has ended.
    outcome = models.CharField(max_length=20)
    summary = models.TextField()
    stop_reason = models.TextField()
    refusal_category = models.TextField()
    error_status = models.IntegerField(null=True)
    error_type = models.TextField()
    error_code = models.TextField()
    error_message = models.TextField()
    input = models.BigIntegerField(null=True)
    output = models.BigIntegerField(null=True)
    cost = models.BigIntegerField(null=True)
    text_cleared = models.BooleanField(default=False)

    def get_absolute_url(self) -> str:
        return reverse("trial", args=[self.compaction_id, self.id])

    @property
    def state(self) -> str:
        return self.outcome or ("interrupted" if timezone.now() - self.heard_at > SILENCE else "running")

    @property
    def seconds(self) -> int:
        return int(((timezone.now() if self.state == "running" else self.heard_at) - self.started_at).total_seconds())

    @property
    def error(self) -> ApiError:
        return ApiError(self.error_status, self.error_type, self.error_code, self.error_message)
