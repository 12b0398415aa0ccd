"""Builds the rows of the Conversation page, one page of messages at a time."""

from collections import defaultdict
from typing import Any

from compactview.store.models import Call, Compaction, Conversation, Entry
from compactview.web.display.messages import load_for_display
from compactview.web.navigation import link

MESSAGES_PER_PAGE = 40


def address_in_transcript(entry: Entry) -> str:
    """Return the URL of the Conversation page that shows this message, with its anchor."""
    own = Entry.objects.filter(conversation=entry.conversation_id, agent=entry.agent)
    page = own.filter(position__lt=entry.position).count() // MESSAGES_PER_PAGE + 1
    return f"{link('conversation', entry.conversation_id, agent=entry.agent, page=page)}#m{entry.position}"


def transcript(found: Conversation, agent: str, entries: list[Entry], *, is_last: bool) -> list[dict[str, Any]]:
    """Return a row for each message, with further rows that mark compactions, branches and failed calls."""
    by_position = load_for_display(found, entries)
    start, stop = (entries[0].position, entries[-1].position + is_last) if entries else (0, 1)
    on_page = {"call__agent": agent, "position__gte": start, "position__lte": stop}
    calls = found.call_set.in_bulk({entry.call_id for entry in entries})
    dividers: dict[int, list[Compaction | Call]] = defaultdict(list)
    for attempt in found.compaction_set.filter(**on_page).order_by("number"):
        dividers[attempt.position].append(attempt)
    rows: list[dict[str, Any]] = []
    for entry, following in zip(entries, [*entries[1:], None], strict=False):
        rows += [{"compaction": attempt} for attempt in dividers.pop(entry.position, [])]
        call = calls.get(entry.call_id)
        if call and call.branches and not entry.index:
            rows.append({"branch": call, "after": max((p for p in call.sent if p < entry.position), default=0)})
        ends_call = following is None or following.call_id != entry.call_id or following.is_reply < entry.is_reply
        rows.append(
            {
                "displayed": by_position[entry.position],
                "call": call if call and call.is_recorded and entry.is_reply and ends_call else None,
            }
        )
        if call and call.error and not call.summarises and ends_call:
            rows.append({"failed": call})
    return rows + [{"compaction": attempt} for attempts in dividers.values() for attempt in attempts]
