"""Turns the filters of a page, command or API call into querysets, limited to what the viewer may see."""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from django.db.models import Q, QuerySet

from compactview.store.derive import pending
from compactview.store.derive.tags import has_tag
from compactview.store.models import (
    Call,
    Compaction,
    Conversation,
    Finding,
    ImportedFile,
    Project,
    RecordGroup,
    Rollup,
    UsageIteration,
)
from compactview.store.models.derived import SLOT_SECONDS
from compactview.store.models.triage import FindingQuerySet


@dataclass(frozen=True)
class Selection:
    """A set of filters. Empty values select everything."""

    project: str = ""
    user: str = ""
    model: str = ""
    # As `name=value`.
    tag: str = ""
    # The id of any of its calls.
    conversation: str = ""
    # Both days are included.
    since: date | None = None
    until: date | None = None
    zone: tzinfo = UTC
    # The ids of the projects that the viewer may see here, and of those whose text they may read. None means all.
    visible: frozenset[int] | None = None
    readable: frozenset[int] | None = None

    @property
    def cuts_conversations(self) -> bool:
        """Whether the filters can select some calls of a conversation and leave out others."""
        return bool(self.model or self.tag or self.since or self.until)

    def may_read(self, project_id: int) -> bool:
        return self.readable is None or project_id in self.readable

    def projects(self) -> QuerySet[Project]:
        found = Project.objects.all() if self.visible is None else Project.objects.filter(pk__in=self.visible)
        return found.filter(name=self.project) if self.project else found

    def with_text(self) -> "Selection":
        """Return the selection narrowed to the projects whose text the viewer may read."""
        if self.readable is None:
            return self
        return replace(self, visible=self.readable if self.visible is None else self.visible & self.readable)

    def waiting(self) -> QuerySet[RecordGroup]:
        """Return the record groups of the selected projects that are waiting to be analysed."""
        return pending.stale().filter(project__in=self.projects())

    def files(self) -> QuerySet[ImportedFile]:
        """Return the files that fed only visible projects.

        A file's name and problems could reveal the other projects that it fed.
        """
        if self.visible is None:
            return ImportedFile.objects.all()
        hidden = Project.objects.exclude(pk__in=self.visible)
        return ImportedFile.objects.exclude(projects=None).exclude(projects__in=hidden)

    def conversations(self) -> QuerySet[Conversation]:
        found = Conversation.objects.filter(self.owner(""))
        if self.cuts_conversations or self.conversation:
            found = found.filter(pk__in=self.rollups().values("conversation"))
        return found

    def calls_without_usage(self) -> QuerySet[Call]:
        found = Call.objects.filter(self._calls("tags"), self._period("started_at"), cost=None, iterations=None)
        return found.filter(model=self.model) if self.model else found

    def rollups(self) -> QuerySet[Rollup]:
        found = Rollup.objects.filter(self._calls("tags"), self._period("slot"))
        return found.filter(model=self.model) if self.model else found

    def iterations(self) -> QuerySet[UsageIteration]:
        found = UsageIteration.objects.filter(self._calls("call__tags"), self._period("slot"))
        return found.filter(model=self.model) if self.model else found

    def compactions(self) -> QuerySet[Compaction]:
        found = Compaction.objects.filter(self._calls("call__tags"), self._period("started_at"))
        return found.filter(call__model=self.model) if self.model else found

    def findings(self) -> FindingQuerySet:
        """Return the selected findings of any status. Call `.open()` for those that still need work."""
        found = Finding.objects.filter(self._calls("call__tags"), self._period("started_at"))
        return found.filter(call__model=self.model) if self.model else found

    def day_of(self, slot: int) -> date:
        return datetime.fromtimestamp(slot * SLOT_SECONDS, self.zone).date()

    def owner(self, path: str) -> Q:
        """Return the filters on project, user and access. `path` is the lookup prefix that leads to those fields."""
        wanted = {"project__name": self.project, "user": self.user}
        allowed = Q() if self.visible is None else Q(**{f"{path}project__in": self.visible})
        return allowed & Q(**{path + name: value for name, value in wanted.items() if value})

    def _calls(self, tags: str) -> Q:
        """Return the filters for a model with a `conversation`. `tags` is the lookup path to the call's tags."""
        wanted = self.owner("conversation__")
        if self.conversation:
            wanted &= Q(conversation__in=Call.objects.filter(pk=self.conversation).values("conversation"))
        return wanted & has_tag(tags, self.tag) if self.tag else wanted

    def _period(self, column: str) -> Q:
        """Return the date filter for a datetime column, or for the `slot` column."""
        days = {"gte": self.since, "lt": self.until and self.until + timedelta(days=1)}
        moments = {test: datetime.combine(day, time(), self.zone) for test, day in days.items() if day}
        return Q(
            **{
                f"{column}__{test}": int(moment.timestamp()) // SLOT_SECONDS if column == "slot" else moment
                for test, moment in moments.items()
            }
        )
