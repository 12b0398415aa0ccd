"""The search index: each conversation's normalised text, compressed in passages.

The database's text index knows each passage's words, and so narrows down which passages a query has to scan. An import
leaves the words to `index_words`, which a server runs in the background. Until then a passage is simply scanned.
Passages have fixed bounds, so a new call rewrites only the last one, and they go when their conversation does.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from django.db.models import Q, QuerySet

from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.timeline.steps import TimelineEntry
from compactview.history.phrases import searchable
from compactview.store import models
from compactview.store.archive.packing import pack, unpack
from compactview.store.database import bulk, text_index
from compactview.store.database.locks import writing

PASSAGE_MESSAGES = 64
KEY = ("conversation_id", "start")
_PASSAGES_IN_MEMORY = 32
_LETTERS = {"human": "h", "assistant": "a", "tool": "t", "system": "s", "notice": "n", "summary": "z"}
_VOICES = {letter: voice for voice, letter in _LETTERS.items()}
# Turns into a space each ASCII character that is neither a letter nor a digit.
_WORD_BREAKS = bytes(byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256))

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
            "words": None,
        }


def index_words() -> bool:
    """Lists the words of some passages that the text index does not know yet. False if there were none."""
    waiting = models.Passage.objects.filter(words=None).order_by("pk")
    batch = list(waiting.values_list("conversation__project__name", "pk", "lines")[:_PASSAGES_IN_MEMORY])
    by_project = defaultdict(list)
    for project, pk, lines in batch:
        words = set(unpack(lines).translate(_WORD_BREAKS).split())
        by_project[project].append((pk, lines, text_index.words_column(map(_decoded, words))))
    for project, rows in by_project.items():
        with writing(project):
            for pk, lines, column in rows:
                # The passage may have grown or been purged since it was read.
                waiting.filter(pk=pk, lines=lines).update(words=column)
    return bool(batch)


def holding(conversations: QuerySet[models.Conversation], terms: Sequence[str], voice: str = "") -> Iterator[str]:
    """Yields the ids of the conversations in which one message holds all of these normalised terms.

    They come in the order of the queryset, and no more is scanned than the caller asks for.
    """
    candidates = defaultdict(list)
    for conversation, pk in _candidates(conversations, terms).values_list("conversation_id", "pk"):
        candidates[conversation].append(pk)
    ordered = ((id_, pk) for id_ in conversations.values_list("pk", flat=True) for pk in candidates.get(id_, ()))
    found: set[str] = set()
    for chunk in bulk.chunks((each for each in ordered if each[0] not in found), _PASSAGES_IN_MEMORY):
        stored = bulk.among(models.Passage.objects.all(), "id", [pk for _, pk in chunk], "pk", "voices", "lines")
        loaded = {pk: (voices, lines) for pk, voices, lines in stored}
        for conversation, pk in chunk:
            if conversation not in found and pk in loaded and _holds(*loaded[pk], terms, voice):
                found.add(conversation)
                yield conversation


def holders(conversations: QuerySet[models.Conversation], terms: Sequence[str]) -> dict[str, Holders]:
    """Returns the messages that hold all of these normalised terms, by the id of their conversation."""
    found: dict[str, Holders] = defaultdict(dict)
    stored = _candidates(conversations, terms).values_list("conversation_id", "start", "voices", "lines")
    for conversation, start, voices, lines in stored.iterator(_PASSAGES_IN_MEMORY):
        for index in _matching(unpack(lines), terms):
            found[conversation][start + index] = _VOICES[voices[index]]
    return dict(found)


def _candidates(conversations: QuerySet[models.Conversation], terms: Sequence[str]) -> QuerySet[models.Passage]:
    stored = models.Passage.objects.filter(conversation__in=conversations.values("pk"))
    indexed = text_index.may_contain(models.Passage, [part for term in terms for part in _word_parts(term)])
    not_indexed = Q(pk__in=models.Passage.objects.filter(words=None).values("pk"))
    return stored.filter(indexed | not_indexed) if indexed else stored


def _word_parts(term: str) -> list[str]:
    """Returns the term's words, with a space wherever one is known to start or end. A term may begin inside a word."""
    pieces = _decoded(_encoded(term).translate(_WORD_BREAKS)).split(" ")
    last = len(pieces) - 1
    return [" " * (index > 0) + word + " " * (index < last) for index, word in enumerate(pieces) if word]


def _holds(voices: str, lines: bytes | memoryview, terms: Sequence[str], voice: str) -> bool:
    if voice and _LETTERS[voice] not in voices:
        return False
    return any(voice in ("", _VOICES[voices[index]]) for index in _matching(unpack(lines), terms))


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


def _decoded(text: bytes) -> str:
    """Half of a surrogate pair cannot be stored as text. It is replaced, in the index and in queries alike."""
    return text.decode("utf-8", "replace")
