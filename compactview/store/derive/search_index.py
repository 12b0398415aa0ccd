"""The search index: each conversation's normalised text, compressed in passages.

The database's text index knows each passage's words, and `word_pairs` their order. Both only narrow down which passages
a query has to scan. An import leaves them to `index_words`, which a server runs in the background. Until then a passage
is simply scanned.

Passages have fixed bounds, so a new call rewrites only the last one, and they go when their conversation does.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from django.db.models import F, Q, QuerySet

from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.timeline.steps import TimelineEntry
from compactview.history.phrases import searchable
from compactview.store import models
from compactview.store.archive.packing import pack, pack_tightly, unpack
from compactview.store.database import bulk, text_index
from compactview.store.database.locks import writing
from compactview.store.derive import word_pairs

PASSAGE_MESSAGES = 64
KEY = ("conversation_id", "start")
_PASSAGES_IN_MEMORY = 32
_LETTERS = {"human": "h", "assistant": "a", "tool": "t", "system": "s", "notice": "n", "summary": "z"}
_VOICES = {letter: voice for voice, letter in _LETTERS.items()}
# Turns into a space each ASCII character that is neither a letter nor a digit.
_WORD_BREAKS = bytes(byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256))

# The voice of each message that matches, by its position.
Holders = dict[int, str]
# A conversation's id and the primary key of one of its passages.
_Candidate = tuple[str, int]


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
        text = unpack(lines)
        words = text_index.words_column(map(_decoded, set(text.translate(_WORD_BREAKS).split())))
        by_project[project].append((pk, lines, pack_tightly(text), words, word_pairs.filter_of(text)))
    for project, rows in by_project.items():
        with writing(project):
            for pk, lines, smaller, words, bits in rows:
                # The passage may have grown or been purged since it was read.
                if waiting.filter(pk=pk, lines=lines).update(lines=smaller, words=words):
                    bulk.insert(models.WordPairs, [{"passage_id": pk, "bits": bits}], key=["passage_id"], replace=True)
    return bool(batch)


def holding(conversations: QuerySet[models.Conversation], terms: Sequence[str], voice: str = "") -> Iterator[str]:
    """Yields the ids of the conversations in which one message holds all of these normalised terms.

    They come in the order of the queryset, and no more is scanned than the caller asks for.
    """
    found: set[str] = set()
    wanted = (each for each in _candidates(conversations, terms) if each[0] not in found)
    for conversation, _, voices, lines in _loaded(wanted):
        if conversation not in found and _holds(voices, lines, terms, voice):
            found.add(conversation)
            yield conversation


def holders(conversations: QuerySet[models.Conversation], terms: Sequence[str]) -> dict[str, Holders]:
    """Returns the messages that hold all of these normalised terms, by the id of their conversation."""
    found: dict[str, Holders] = defaultdict(dict)
    for conversation, start, voices, lines in _loaded(_candidates(conversations, terms)):
        for index in _matching(unpack(lines), terms):
            found[conversation][start + index] = _VOICES[voices[index]]
    return dict(found)


def _candidates(conversations: QuerySet[models.Conversation], terms: Sequence[str]) -> Iterator[_Candidate]:
    """Yields the passages that may hold the terms, in the order of the conversations."""
    stored = models.Passage.objects.filter(conversation__in=conversations.values("pk"))
    not_indexed = models.Passage.objects.filter(words=None).values("pk")
    parts = [part for term in terms for part in _word_parts(term)]
    if indexed := text_index.may_contain(models.Passage, parts, key="number"):
        # Asked for a list of primary keys, SQLite would fetch each row. This way it only reads `passage_in_order`.
        stored = stored.alias(number=F("pk") + 0).filter(indexed | Q(number__in=not_indexed))
    by_conversation = defaultdict(list)
    for conversation, pk in stored.values_list("conversation_id", "pk"):
        by_conversation[conversation].append(pk)
    ordered = ((id_, pk) for id_ in conversations.values_list("pk", flat=True) for pk in by_conversation.get(id_, ()))
    probes = [number for term in terms for number in word_pairs.probes(_encoded(term))]
    current = models.WordPairs.objects.exclude(passage__in=not_indexed)
    for chunk in bulk.chunks(ordered):
        filters = bulk.among(current, "pk", [pk for _, pk in chunk], "pk", "bits") if probes else ()
        lacking = {pk for pk, bits in filters if not word_pairs.may_hold(bytes(bits), probes)}
        yield from (each for each in chunk if each[1] not in lacking)


def _loaded(candidates: Iterable[_Candidate]) -> Iterator[tuple[str, int, str, bytes]]:
    """Yields the conversation, start, voices and lines of each passage that still exists."""
    stored = models.Passage.objects.all()
    for chunk in bulk.chunks(candidates, _PASSAGES_IN_MEMORY):
        rows = bulk.among(stored, "id", [pk for _, pk in chunk], "pk", "conversation_id", "start", "voices", "lines")
        loaded = {row[0]: row[1:] for row in rows}
        yield from (loaded[pk] for _, pk in chunk if pk in loaded)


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
