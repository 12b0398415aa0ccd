"""The texts that were erased from a project."""

from django.db import models

from compactview.sources.purged.purges import Fingerprint
from compactview.store.models.archive import Project


class ErasedText(models.Model):
    """A `Fingerprint`, by which the text is recognised when it arrives again. The text itself is not stored."""

    project = models.ForeignKey(Project, models.CASCADE)
    salt = models.CharField(max_length=32)
    digest = models.CharField(max_length=64)
    length = models.IntegerField()
    pattern = models.CharField(max_length=16)

    @classmethod
    def fingerprints(cls, **filters: object) -> list[Fingerprint]:
        """In the order of erasing, which decides the result where two texts overlap."""
        rows = cls.objects.filter(**filters).order_by("pk").values_list(*Fingerprint._fields)
        return [Fingerprint(*row) for row in rows]
