"""Where new errors are announced, and which of them have been."""

from django.core.validators import URLValidator
from django.db import models

from compactview.store.models.archive import Project


class Webhook(models.Model):
    # Null for all projects.
    project = models.ForeignKey(Project, models.CASCADE, null=True, blank=True)
    url = models.CharField(max_length=2000, validators=[URLValidator(["http", "https"])])
    # The address at which its admin reached this server, for links when no public one is set.
    site = models.TextField()
    last_attempt_at = models.DateTimeField(null=True)
    last_failure = models.TextField(default="")


class Alert(models.Model):
    """One finding to announce to one webhook. The row stays afterwards, so that a rebuild announces nothing again."""

    webhook = models.ForeignKey(Webhook, models.CASCADE, db_index=False)
    finding = models.CharField(max_length=12)
    # Null once it is sent, given up, or not wanted.
    due_at = models.DateTimeField(null=True, db_index=True)
    attempts = models.IntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["webhook", "finding"], name="alert_once")]
