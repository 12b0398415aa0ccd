"""What people have decided about findings. It names them by id, so it outlives the derived rows."""

from collections import Counter
from typing import TYPE_CHECKING, Self

from django.db import models
from django.db.models.functions import Coalesce, NullIf
from django.db.models.lookups import In
from django.utils import timezone

from compactview.analysis.rules import RULES
from compactview.history.annotations import MUTED, OPEN, STATUSES
from compactview.store.models.archive import Project

if TYPE_CHECKING:
    from compactview.store.models.derived import Finding  # noqa: F401


# Among findings of one severity, what the model was told to obey or to remember comes before the rest.
_LOST_RULES_FIRST = In(models.F("code"), tuple(code for code, rule in RULES.items() if rule.sorts_first)).desc()
WORST_FIRST = ("rank", _LOST_RULES_FIRST, models.F("started_at").desc(nulls_last=True), "conversation_id", "number")
WORST_FIRST_IN_ORDER = ("rank", _LOST_RULES_FIRST, "number")


class Mark(models.Model):
    """One decision about a finding. None is ever changed, and the latest gives the finding its status."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    finding = models.CharField(max_length=12)
    # Connects the mark to its conversation even while the finding is withdrawn.
    call = models.CharField(max_length=12, db_index=True)
    status = models.CharField(max_length=12, choices=STATUSES)
    note = models.TextField()
    by = models.TextField()
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "finding", "at", "status"], name="mark_once")]


class Mute(models.Model):
    """Closes every finding of one code in a project, unless a person has decided otherwise about it."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    code = models.CharField(max_length=40)
    note = models.TextField()
    by = models.TextField()
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "code"], name="mute_once")]


def _marks() -> models.QuerySet[Mark]:
    return Mark.objects.filter(project=models.OuterRef("conversation__project"), finding=models.OuterRef("pk"))


def _latest(marks: models.QuerySet[Mark], column: str) -> models.Subquery:
    return models.Subquery(marks.order_by("-at", "-pk").values(column)[:1])


def _code_is_muted() -> models.Exists:
    mutes = Mute.objects.filter(project=models.OuterRef("conversation__project"), code=models.OuterRef("code"))
    return models.Exists(mutes)


def _status() -> Coalesce:
    return Coalesce(
        NullIf(_latest(_marks(), "status"), models.Value("open")),
        models.Case(models.When(_code_is_muted(), then=models.Value(MUTED)), default=models.Value("open")),
        output_field=models.CharField(),
    )


class FindingQuerySet(models.QuerySet["Finding"]):
    def with_status(self) -> Self:
        return self.annotate(status=_status(), is_open=In(models.F("status"), OPEN))

    def with_note(self) -> Self:
        """Adds the latest note, the status that it was written for, and the number of notes."""
        noted = _marks().exclude(note="")
        count = models.Subquery(noted.values("finding").annotate(count=models.Count("pk")).values("count"))
        return self.with_status().annotate(
            note=_latest(noted, "note"), note_status=_latest(noted, "status"), note_count=count
        )

    def of_muted_codes(self) -> Self:
        return self.filter(_code_is_muted())

    def open_first(self, *then: str | models.OrderBy) -> Self:
        return self.order_by(In(_status(), OPEN).desc(), *then)

    def count_by_status(self) -> Counter[str]:
        return Counter(dict(self.values_list(_status()).annotate(models.Count("pk"))))

    def open(self) -> Self:
        """Keeps the findings that still need work: those that are not fixed, muted or marked as false alarms."""
        return self.having(*OPEN)

    def having(self, *statuses: str) -> Self:
        return self.filter(In(_status(), statuses))
