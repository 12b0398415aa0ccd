"""Phrases that no compaction in a project may drop."""

from django.db import models
from django.utils import timezone

from compactview.store.models.archive import Project

MAX_PIN_LENGTH = 500


class Pin(models.Model):
    """A phrase that must survive every compaction in its project."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    phrase = models.CharField(max_length=MAX_PIN_LENGTH)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "phrase"], name="pin_once")]
