"""Turns the filters of a page, command or API call into querysets, limited to what the viewer may see."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from compactview.reports.dimensions import FILTERS, Dimension
from compactview.store.derive import pending
from compactview.store.derive.tags import has_tag
from compactview.store.models import (
    Call,
    CarriedMessage,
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
from compactview.store.projects.names import conversations_with_id

_SHORT_PERIOD = timedelta(days=31)


@dataclass(frozen=True)
class Selection:
    """A set of filters. Empty values select everything."""

    project: str = ""
    # The id of any of its calls or sessions.
    conversation: str = ""
    # The values wanted for the other dimensions, by name. A tag is written as `name=value`.
    others: Mapping[str, str] = field(default_factory=dict)
    # Both days are included.
    since: date | None = None
    until: date | None = None
    zone: tzinfo = UTC
    # The ids of the projects that the viewer may see here, and of those whose text they may read. None means all.
    visible: frozenset[int] | None = None
    readable: frozenset[int] | None = None

    def narrowed(self, **values: Any) -> "Selection":
        """Return a copy with these filters. Each keyword is the name of a dimension or of a field of this class."""
        own = {each.name for each in fields(self)}
        others = {name: values.pop(name) for name in FILTERS.keys() & values.keys() - own}
        return replace(self, **values, others={**self.others, **others})

    @property
    def filters(self) -> dict[str, str]:
        """The value wanted for every dimension that can be filtered, which is empty where any will do."""
        given = {"project": self.project, "conversation": self.conversation, **self.others}
        return {name: given.get(name, "") for name in FILTERS}

    @property
    def cuts_conversations(self) -> bool:
        """Whether it can take some calls of a conversation and leave others."""
        return bool(self._wanted("call") or self.since or self.until)

    def whole_conversations(self) -> "Selection":
        """Return a copy without the filters that can take only some calls of a conversation."""
        return self.narrowed(since=None, until=None, **{dimension.name: "" for dimension in self._wanted("call")})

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

    def calls(self) -> QuerySet[Call]:
        return Call.objects.filter(self._matching(""), self._period("started_at"))

    def rollups(self) -> QuerySet[Rollup]:
        return Rollup.objects.filter(self._matching(""), self._period("slot"))

    def iterations(self) -> QuerySet[UsageIteration]:
        # An iteration has a model of its own, which need not be that of its call.
        return UsageIteration.objects.filter(self._matching("call__", own_fields=("model",)), self._period("slot"))

    def carried_messages(self) -> QuerySet[CarriedMessage]:
        """Return the large messages that the selected calls brought, whichever calls sent them again."""
        return CarriedMessage.objects.filter(self._matching("call__"), self._period("slot"))

    def compactions(self) -> QuerySet[Compaction]:
        return Compaction.objects.filter(self._matching("call__"), self._period("started_at"))

    def findings(self) -> FindingQuerySet:
        """Return the findings of any status. `.open()` leaves those that still need work."""
        return Finding.objects.filter(self._matching("call__"), self._period("started_at"))

    def day_of(self, slot: int) -> date:
        return datetime.fromtimestamp(slot * SLOT_SECONDS, self.zone).date()

    def owner(self, path: str) -> Q:
        """Return the condition on whose conversations are selected, for a table that reaches them by this path."""
        condition = Q() if self.visible is None else Q(**{f"{path}project__in": self.visible})
        for dimension, value in self._wanted("conversation").items():
            # A conversation is named by any of its calls, which `_matching` looks up.
            if dimension.name != "conversation":
                condition &= Q(**{path + dimension.field: value})
        return condition

    @property
    def _is_short(self) -> bool:
        return bool(self.since and self.until and self.until - self.since < _SHORT_PERIOD)

    def _wanted(self, level: str) -> dict[Dimension, str]:
        return {FILTERS[name]: value for name, value in self.filters.items() if value and FILTERS[name].level == level}

    def _matching(self, path_to_call: str, own_fields: tuple[str, ...] = ()) -> Q:
        """Return the condition for every filter but the period, on a table that has a `conversation` field."""
        condition = self.owner("conversation__")
        if condition and self._is_short:
            # Given a join, SQLite starts from the project and reads its rows of all time. This makes it start from the
            # period.
            condition = Q(Exists(Conversation.objects.filter(self.owner(""), pk=OuterRef("conversation"))))
        if self.conversation:
            condition &= Q(conversation__in=conversations_with_id(self.conversation).values("pk"))
        for dimension, value in self._wanted("call").items():
            column = dimension.field if dimension.field in own_fields else path_to_call + dimension.field
            condition &= has_tag(column, value) if dimension.name == "tag" else Q(**{column: value})
        return condition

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
