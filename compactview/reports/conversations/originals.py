"""The recorded text behind derived rows."""

from collections.abc import Iterable

from django.db.models import Q

from compactview.analysis.timeline.positions import Positions
from compactview.history import calls as history
from compactview.sources import formats
from compactview.store.archive.loading import Loader
from compactview.store.database import bulk
from compactview.store.models import Call, Conversation, Entry, Project, Record

_SHORT_RUN = 4


def entries_at(conversation: Conversation, *wanted: Iterable[int] | None) -> dict[int, Entry]:
    positions = Positions.of(sorted({position for some in wanted for position in some or ()}))
    found: dict[int, Entry] = {}
    for chunk in bulk.chunks(positions.runs, 200):
        # A condition for each of many single messages would take longer to build than they take to read.
        scattered = [position for start, stop in chunk if stop - start <= _SHORT_RUN for position in range(start, stop)]
        runs = (Q(position__range=(start, stop - 1)) for start, stop in chunk if stop - start > _SHORT_RUN)
        within = Q(Q(position__in=scattered), *runs, _connector=Q.OR)
        found |= {entry.position: entry for entry in conversation.entry_set.filter(within)}
    return found


def recorded_call(call: Call) -> history.Call | None:
    if call.record_id is None:
        return None
    records = Loader(call.conversation.project).records(Record.objects.filter(pk=call.record_id))
    return next(iter(formats.calls(records)), None)


def system_prompts(calls: Iterable[Call]) -> dict[str, str]:
    """By call, where the request was recorded."""
    ids = {call.record_id: call.id for call in calls if call.record_id}
    stored = Record.objects.filter(pk__in=ids)
    return {
        ids[recorded.exchange]: recorded.system
        for project in Project.objects.filter(pk__in=stored.values("project"))
        for recorded in formats.calls(Loader(project).records(stored.filter(project=project), histories=False))
        if recorded.exchange
    }
