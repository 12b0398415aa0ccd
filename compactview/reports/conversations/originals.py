"""Loads timeline entries by position, and the recorded requests behind stored calls."""

from collections.abc import Iterable

from django.db.models import Q

from compactview.analysis.timeline.positions import Positions
from compactview.history import calls as history
from compactview.sources.calls import read_calls
from compactview.sources.sessions.system_prompts import preamble_in
from compactview.store.archive.loading import Loader
from compactview.store.database import bulk
from compactview.store.models import Call, Conversation, Entry, Project, Record

_SHORT_RUN = 4


def entries_at(conversation: Conversation, *wanted: Iterable[int] | None) -> dict[int, Entry]:
    """Return the entries at all of the given positions, keyed by position."""
    positions = Positions.of(sorted({position for some in wanted for position in some or ()}))
    found: dict[int, Entry] = {}
    for chunk in bulk.chunks(positions.runs, 200):
        # Short runs share one IN list, because building a range condition for each is slower than reading the rows.
        scattered = [position for start, stop in chunk if stop - start <= _SHORT_RUN for position in range(start, stop)]
        runs = (Q(position__range=(start, stop - 1)) for start, stop in chunk if stop - start > _SHORT_RUN)
        within = Q(Q(position__in=scattered), *runs, _connector=Q.OR)
        found |= {entry.position: entry for entry in conversation.entry_set.filter(within)}
    return found


def recorded_call(call: Call) -> history.Call | None:
    """Read a stored call back from the archive. Returns None if the call has no record of its own."""
    if call.record_id is None:
        return None
    records = Loader(call.conversation.project).records(Record.objects.filter(pk=call.record_id))
    return next(iter(read_calls(records)), None)


def system_prompts(calls: Iterable[Call]) -> dict[str, str]:
    """Map the id of each call to its system prompt, if its request was recorded or its transcript holds that."""
    listed = list(calls)
    return _from_transcripts([call for call in listed if call.system_prompt]) | _from_requests(listed)


def _from_transcripts(calls: list[Call]) -> dict[str, str]:
    prompts = {}
    for call in calls:
        (message,) = Loader(call.conversation.project).messages([Entry(blobs=call.system_prompt)])
        if preamble := preamble_in(message):
            prompts[call.id] = preamble.body["system"]
    return prompts


def _from_requests(calls: list[Call]) -> dict[str, str]:
    ids = {call.record_id: call.id for call in calls if call.record_id}
    stored = Record.objects.filter(pk__in=ids)
    return {
        ids[recorded.exchange]: recorded.system
        for project in Project.objects.filter(pk__in=stored.values("project"))
        for recorded in read_calls(Loader(project).records(stored.filter(project=project), histories=False))
        if recorded.exchange
    }
