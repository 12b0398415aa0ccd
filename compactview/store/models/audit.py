"""Who removed what from a project, and when."""

from django.db import models
from django.utils import timezone

from compactview.history.records import MAX_PROJECT_NAME
from compactview.store.models.archive import Project


class AuditEntry(models.Model):
    """A line of the audit log. It outlives its subject, so it holds ids and counts but no recorded text."""

    # Null once the project is deleted. Only the server's admins see the entry then.
    project = models.ForeignKey(Project, models.SET_NULL, null=True)
    project_name = models.CharField(max_length=MAX_PROJECT_NAME)
    at = models.DateTimeField(default=timezone.now)
    # An account's name, or one of the names in `store.audit`.
    by = models.TextField()
    description = models.TextField()
    # The id of the one conversation concerned, if any. It is no foreign key, since derived rows come and go.
    conversation = models.CharField(max_length=12, blank=True)
