"""The search index: each conversation's folded text, compressed in passages and scanned for every query.

A word index cannot find parts of words, and one of trigrams is many times larger and slower to build than this.
Passages have fixed bounds, so a new call rewrites only the last one, and they go when their conversation does.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from django.db.models import QuerySet

from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.timeline.steps import TimelineEntry
from compactview.history.phrases import searchable
from compactview.store import models
from compactview.store.archive.packing import pack, unpack
from compactview.store.database import bulk

PASSAGE_MESSAGES = 64
KEY = ("conversation_id", "start")
_LETTERS = {"human": "h", "assistant": "a", "tool": "t", "system": "s", "notice": "n", "summary": "z"}
_VOICES = {letter: voice for voice, letter in _LETTERS.items()}

# The voice of each message that matches, by its position.
Holders = dict[int, str]


def passages(found: AnalysedConversation, first: int) -> Iterator[bulk.Row]:
    """Yields the rows for the messages from position `first` on, which must be the start of a passage."""
    entries = found.timeline.entries
    for start in range(first, len(entries) + 1, PASSAGE_MESSAGES):
        run = entries[start - 1 : start - 1 + PASSAGE_MESSAGES]
        yield {
            "conversation_id": found.id,
            "start": start,
            "voices": "".join(_LETTERS[_voice(entry, found)] for entry in run),
            "lines": pack(b"\n".join(_encoded(searchable(entry.message)) for entry in run)),
        }


def holding(conversations: QuerySet[models.Conversation], terms: Sequence[str], voice: str = "") -> set[str]:
    """Returns the ids of the conversations in which one message holds all of these folded terms."""
    found: set[str] = set()
    for conversation, _, voices, lines in _stored(conversations):
        wanted = conversation not in found and (not voice or _LETTERS[voice] in voices)
        if wanted and any(voice in ("", _VOICES[voices[index]]) for index in _matching(unpack(lines), terms)):
            found.add(conversation)
    return found


def holders(conversations: QuerySet[models.Conversation], terms: Sequence[str]) -> dict[str, Holders]:
    """Returns the messages that hold all of these folded terms, by the id of their conversation."""
    found: dict[str, Holders] = defaultdict(dict)
    for conversation, start, voices, lines in _stored(conversations):
        for index in _matching(unpack(lines), terms):
            found[conversation][start + index] = _VOICES[voices[index]]
    return dict(found)


def _stored(conversations: QuerySet[models.Conversation]) -> Iterator[tuple[str, int, str, bytes | memoryview]]:
    stored = models.Passage.objects.filter(conversation__in=conversations.values("pk"))
    return stored.values_list("conversation_id", "start", "voices", "lines").iterator(100)


def _matching(text: bytes, terms: Sequence[str]) -> Iterator[int]:
    """Yields the indexes of the lines, one for each message, that hold all the terms."""
    term, *others = sorted(map(_encoded, terms), key=len, reverse=True)
    index = counted_to = 0
    found = text.find(term)
    while found >= 0:
        index += text.count(b"\n", counted_to, found)
        end = text.find(b"\n", found)
        counted_to = len(text) if end < 0 else end
        line = text[text.rfind(b"\n", 0, found) + 1 : counted_to] if others else b""
        if not others or all(other in line for other in others):
            yield index
        found = text.find(term, counted_to)


def _voice(entry: TimelineEntry, found: AnalysedConversation) -> str:
    """The reply in which the model wrote a summary for its client counts as a summary too."""
    is_written_summary = entry.is_reply and found.timeline.step_of(entry).summarises
    return "summary" if entry.is_summary or is_written_summary else entry.message.voice


def passage_start(position: int) -> int:
    return position - (position - 1) % PASSAGE_MESSAGES


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")
