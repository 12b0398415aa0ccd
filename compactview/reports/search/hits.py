"""Finds a phrase in the recorded messages.

`search` returns the conversations that hold it, `matches_in` the positions within them, and `hits` the text and
visibility of one page of those. Each step costs more than the one before, so callers narrow down in between.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from django.db.models import F, Prefetch, Q, prefetch_related_objects

from compactview.history.messages import Message
from compactview.history.phrases import normalised, occurrences, wording
from compactview.history.text import clean
from compactview.reports.conversations import visibility
from compactview.reports.selection import Selection
from compactview.store.archive.loading import Loader
from compactview.store.database import bulk
from compactview.store.derive import search_index
from compactview.store.models import Compaction, Conversation, Entry
from compactview.store.models.pins import MAX_PIN_LENGTH

# Whatever can be traced can be pinned.
MAX_QUERY_LENGTH = MAX_PIN_LENGTH
VOICES = {
    "human": "User",
    "assistant": "Model and tool input",
    "tool": "Tool output",
    "system": "System messages",
    "notice": "Client notices",
    "summary": "Summaries",
}
_SNIPPET_BEFORE, _SNIPPET_AFTER = 90, 170

# A conversation's id and a position in its timeline.
Place = tuple[str, int]


class BadQuery(ValueError):
    pass


@dataclass(frozen=True)
class Query:
    """What to search for. The text is taken literally, but for letter case, spacing and quotation marks."""

    text: str
    # One of `VOICES`, or empty for all.
    voice: str = ""
    # Whether its words may stand anywhere in a message, in any order.
    any_order: bool = False

    def __post_init__(self) -> None:
        if not self.phrase or len(" ".join(self.text.split())) > MAX_QUERY_LENGTH:
            raise BadQuery(f"A phrase has 1 to {MAX_QUERY_LENGTH} characters, besides quotation marks.")
        if self.voice and self.voice not in VOICES:
            raise BadQuery(f"A voice is one of {', '.join(VOICES)}.")

    @cached_property
    def phrase(self) -> str:
        return normalised(self.text)

    @property
    def terms(self) -> list[str]:
        return list(dict.fromkeys(self.phrase.split())) if self.any_order else [self.phrase]


class Match(NamedTuple):
    """Where a query matches in one conversation."""

    conversation_id: str
    # The voice of every message that matches the text, by position, whatever voice was asked for.
    holders: search_index.Holders
    # The positions of its hits, oldest first.
    positions: list[int]

    @property
    def places(self) -> list[Place]:
        return [(self.conversation_id, position) for position in self.positions]


class Piece(NamedTuple):
    text: str
    is_match: bool


class Hit(NamedTuple):
    """One matching message, ready to be shown."""

    # The entry's conversation and project are already loaded.
    entry: Entry
    snippet: list[Piece]
    # Whether the model saw it at the last ordinary call of its agent. None if no such call came after it.
    visible: bool | None
    removed_by: Compaction | None

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.snippet)


@dataclass(frozen=True)
class Results:
    """The result of a search. It can be counted and sliced into hits, so a `Paginator` accepts it."""

    query: Query
    # The ids of the conversations with a hit: compacted ones first, and then the most recent first.
    conversations: list[str]

    @cached_property
    def _places(self) -> list[Place]:
        return [place for match in matches_in(self.query, self.conversations) for place in match.places]

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, page: slice) -> list[Hit]:
        return hits(self.query, self._places[page])


def purged(selection: Selection) -> int:
    """Count the selected conversations with unavailable text, in which a search may miss what was said."""
    return selection.with_text().conversations().exclude(purged="").count()


def search(selection: Selection, query: Query, limit: int | None = None) -> Results:
    """Find the conversations that hold the query. The scan stops once it has found `limit` of them."""
    conversations = selection.with_text().conversations()
    latest = F("last_call_at").desc(nulls_last=True)
    ordered = conversations.alias(whole=Q(compaction_count=0)).order_by("whole", latest, "-sequence", "pk")
    return Results(query, list(islice(search_index.holding(ordered, query.terms, query.voice), limit)))


def matches_in(query: Query, ids: Sequence[str]) -> list[Match]:
    """Return a match for each conversation id. The ids must come from a selection, since access is not checked here."""
    found: dict[str, search_index.Holders] = defaultdict(dict)
    for chunk in bulk.chunks(ids):
        found |= search_index.holders(Conversation.objects.filter(pk__in=chunk), query.terms)
    return [
        Match(id_, found[id_], sorted(position for position, voice in found[id_].items() if query.voice in ("", voice)))
        for id_ in ids
    ]


def hits(query: Query, places: Sequence[Place], known: visibility.FinalContexts | None = None) -> list[Hit]:
    """Load the hits at one page of places."""
    entries = entries_in(places)
    messages = messages_of(entries)
    final_contexts = (known or visibility.FinalContexts()).of(
        {(entry.conversation_id, entry.agent) for entry in entries.values()}
    )
    found = []
    for place in filter(entries.__contains__, places):
        entry = entries[place]
        end = final_contexts.get((entry.conversation_id, entry.agent))
        words = snippet(query.terms, wording(messages[place]))
        if end is None or entry.position > end.last_position:
            found.append(Hit(entry, words, None, None))
        else:
            found.append(Hit(entry, words, end.sees(entry.position), end.removed_by(entry.position)))
    return found


def entries_in(places: Iterable[Place]) -> dict[Place, Entry]:
    positions = defaultdict(set)
    for conversation, position in places:
        positions[conversation].add(position)
    wanted = visibility.any_of(Q(conversation=id_, position__in=some) for id_, some in positions.items())
    stored = Entry.objects.filter(wanted)
    return {(entry.conversation_id, entry.position): entry for entry in stored}


def messages_of(entries: dict[Place, Entry]) -> dict[Place, Message]:
    """Load the message of each entry from the archive of its project."""
    prefetch_related_objects(
        list(entries.values()), Prefetch("conversation", Conversation.objects.select_related("project"))
    )
    found: dict[Place, Message] = {}
    for project in {entry.conversation.project for entry in entries.values()}:
        own = {place: entry for place, entry in entries.items() if entry.conversation.project == project}
        found |= zip(own, Loader(project).messages(own.values()), strict=True)
    return found


def snippet(terms: Sequence[str], text: str) -> list[Piece]:
    """Return the text around the first match of the longest term, split into matching and other pieces."""
    line = " ".join(text.split())
    first, last = next(occurrences(max(terms, key=len), line), (0, 0))
    start, stop = max(0, first - _SNIPPET_BEFORE), last + _SNIPPET_AFTER
    if start:
        start = line.find(" ", start, first) + 1 or start
    if stop < len(line):
        stop = max(line.rfind(" ", last, stop), 0) or stop
    shown = "…" * bool(start) + line[start:stop] + "…" * (stop < len(line))
    pieces, done = [], 0
    for begin, end in sorted(span for term in terms for span in occurrences(term, shown)):
        if end > done:
            pieces += [(shown[done:begin], False), (shown[max(begin, done) : end], True)]
            done = end
    return [Piece(clean(words), is_match) for words, is_match in (*pieces, (shown[done:], False)) if words]
