"""What is left of a project that was merged into another, so that its name and its links keep working."""

from django.db import models

from compactview.history.records import MAX_PROJECT_NAME
from compactview.store.models.archive import Project


class FormerName(models.Model):
    """The name of a merged project. No project has it, and whatever is sent to it goes to `project`."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="former_names")
    name = models.CharField(max_length=MAX_PROJECT_NAME, unique=True)
    # The id that it had in the address of its settings.
    number = models.BigIntegerField()


class FormerId(models.Model):
    """The id that a call, compaction or finding had before a merge. Ids derive from the project's name."""

    id = models.CharField(max_length=12, primary_key=True)
    project = models.ForeignKey(Project, models.CASCADE, related_name="former_ids")
    current = models.CharField(max_length=12)
