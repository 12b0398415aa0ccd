"""Which conversations a page, a command or an API call is about."""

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
        """Whether it can take some calls of a conversation and leave others."""
        return bool(self.model or self.tag or self.since or self.until)

    def may_read(self, project_id: int) -> bool:
        return self.readable is None or project_id in self.readable

    def projects(self) -> QuerySet[Project]:
        found = Project.objects.all() if self.visible is None else Project.objects.filter(pk__in=self.visible)
        return found.filter(name=self.project) if self.project else found

    def with_text(self) -> "Selection":
        """Narrowed to the projects whose text the viewer may read."""
        if self.readable is None:
            return self
        return replace(self, visible=self.readable if self.visible is None else self.visible & self.readable)

    def waiting(self) -> QuerySet[RecordGroup]:
        """What is stored in its projects but not analysed yet."""
        return pending.stale().filter(project__in=self.projects())

    def files(self) -> QuerySet[ImportedFile]:
        """The name and the problems of a file can tell of any project that it fed."""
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
        """Whatever their status. `.open()` leaves those that still need work."""
        found = Finding.objects.filter(self._calls("call__tags"), self._period("started_at"))
        return found.filter(call__model=self.model) if self.model else found

    def day_of(self, slot: int) -> date:
        return datetime.fromtimestamp(slot * SLOT_SECONDS, self.zone).date()

    def owner(self, path: str) -> Q:
        """For a table that reaches `project` and `user` by this path."""
        wanted = {"project__name": self.project, "user": self.user}
        allowed = Q() if self.visible is None else Q(**{f"{path}project__in": self.visible})
        return allowed & Q(**{path + name: value for name, value in wanted.items() if value})

    def _calls(self, tags: str) -> Q:
        wanted = self.owner("conversation__")
        if self.conversation:
            wanted &= Q(conversation__in=Call.objects.filter(pk=self.conversation).values("conversation"))
        return wanted & has_tag(tags, self.tag) if self.tag else wanted

    def _period(self, column: str) -> Q:
        days = {"gte": self.since, "lt": self.until and self.until + timedelta(days=1)}
        moments = {test: datetime.combine(day, time(), self.zone) for test, day in days.items() if day}
        return Q(
            **{
                f"{column}__{test}": int(moment.timestamp()) // SLOT_SECONDS if column == "slot" else moment
                for test, moment in moments.items()
            }
        )
