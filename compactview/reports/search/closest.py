"""Finds the things that people said which come closest to a query, and what became of each."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple, cast

from django.db.models import QuerySet

from compactview.analysis.statements import embeddings
from compactview.analysis.text.languages import language
from compactview.analysis.text.words import stems
from compactview.history.phrases import normalised
from compactview.history.text import counted, one_line
from compactview.reports.conversations import visibility
from compactview.reports.search.hits import MAX_QUERY_LENGTH, Query, entries_in
from compactview.reports.selection import Selection
from compactview.store.database import text_index
from compactview.store.derive.searchable_statements import subject
from compactview.store.models import Compaction, Entry, SearchableStatement, Statement

# The first four are those of a `Statement`. "unread": no call came after it. "left-out": the client took it out of the
# context without a compaction. "unknown": a compaction replaced it, and has no verdict on it.
Fate = Literal["kept", "quoted", "reworded", "missing", "unread", "left-out", "unknown"]
FATE_NAMES: dict[Fate, str] = {
    "kept": "Still in the context",
    "quoted": "Quoted in the summary",
    "reworded": "Reworded in the summary",
    "missing": "Missing",
    "unread": "Not read by the model",
    "left-out": "Left out by the client",
    "unknown": "Replaced, and not judged",
}

# The lowest scores that count as close. By words, the score is the share of the query's words that a statement holds,
# with rare words counting for more. By meaning, it is the cosine similarity plus `_WEIGHT_OF_WORDS` times that share.
_CLOSE_BY_WORDS, _CLOSE_BY_MEANING = 0.45, 0.55
_WEIGHT_OF_WORDS = 0.3
# A statement that scores less than this fraction of the best score is left out.
_FRACTION_OF_BEST = 0.75
# A query is compared with this many of the latest stored vectors, and embeds this many statements that have none.
MAX_VECTORS = 20_000
MAX_EMBEDDED = 30
_MAX_STEMS = 20
_CANDIDATES = 100


@dataclass
class CloseStatement:
    # The message that holds it. Its conversation and project are already loaded.
    entry: Entry
    text: str
    context: str
    fate: Fate = "unread"
    # The compaction since which it is missing, or whose summary carries it.
    compaction: Compaction | None = None
    # The sentence of the latest summary that carries it, or that comes nearest.
    sentence: str = ""

    @property
    def fate_name(self) -> str:
        return FATE_NAMES[self.fate]

    @property
    def phrase(self) -> str:
        """The words by which it can be traced."""
        return " ".join(self.text.split())[:MAX_QUERY_LENGTH]


class Closest(NamedTuple):
    statements: list[CloseStatement]
    # A sentence that says how they were compared.
    method: str


def closest(selection: Selection, query: Query, limit: int, known: visibility.FinalContexts | None = None) -> Closest:
    """Return the closest statements in the selected conversations, best first."""
    stored = SearchableStatement.objects.filter(conversation__in=selection.with_text().conversations().values("pk"))
    scores, threshold, method = _scores(stored, query.text)
    best = sorted(scores, key=lambda pk: (-scores[pk], -pk))[:_CANDIDATES]
    lowest = max(threshold, _FRACTION_OF_BEST * scores[best[0]]) if best else threshold
    rows = SearchableStatement.objects.filter(pk__in=best).select_related("conversation__project").defer("vector")

    def order(row: SearchableStatement) -> tuple[object, ...]:
        return query.phrase not in normalised(row.text), -round(scores[row.pk], 2), -row.conversation.compaction_count

    # What was said twice in a conversation has the fate of its later place.
    latest = {(row.conversation_id, normalised(row.text), row.context): row for row in rows.order_by("position")}
    close = (row for row in latest.values() if scores[row.pk] >= lowest or query.phrase in normalised(row.text))
    chosen = list(islice(sorted(close, key=order), limit))
    return Closest(_with_fates(chosen, known or visibility.FinalContexts()), method)


def _scores(stored: QuerySet[SearchableStatement], text: str) -> tuple[dict[int, float], float, str]:
    """Return the scores by primary key, the score from which a statement is close, and how they were worked out."""
    shares = _shares_of_words(stored, text)
    if (written_in := language(text)) not in (None, "English"):
        return shares, _CLOSE_BY_WORDS, f"Compared by words, since the model does not read {written_in}."
    if (model := embeddings.model()) is None:
        return shares, _CLOSE_BY_WORDS, f"Compared by words, since {embeddings.why_unavailable()}."
    embedded = stored.exclude(vector=None).order_by("-pk").values_list("pk", "vector")[:MAX_VECTORS]
    vectors = {pk: bytes(vector) for pk, vector in embedded if vector}
    promising = sorted(shares, key=lambda pk: -shares[pk])[:MAX_EMBEDDED]
    for row in SearchableStatement.objects.filter(pk__in=[pk for pk in promising if pk not in vectors]):
        vectors[row.pk] = bytes(row.vector or model.packed_vector(subject(row.text, row.context)))
    cosines = model.similarities_to_packed(text, list(vectors.values()))
    scores = {pk: cosine + _WEIGHT_OF_WORDS * shares.get(pk, 0) for pk, cosine in zip(vectors, cosines, strict=True)}
    method = "Compared by meaning."
    if others := max(0, stored.count() - len(vectors)):
        method = f"Compared by meaning, but {counted(others, 'statement')} only by words."
        method += " A running server prepares them in the background." * (len(vectors) < MAX_VECTORS)
    return scores, _CLOSE_BY_MEANING, method


def _shares_of_words(stored: QuerySet[SearchableStatement], text: str) -> dict[int, float]:
    wanted = set(sorted(stems(text), key=lambda stem: (-len(stem), stem))[:_MAX_STEMS])
    holding = visibility.any_of(text_index.may_contain(SearchableStatement, [f" {stem} "]) for stem in wanted)
    words = {pk: column.split() for pk, column in stored.filter(holding).values_list("pk", "words")}
    shared = {pk: common for pk, own in words.items() if (common := wanted.intersection(own))}
    counts = Counter(stem for common in shared.values() for stem in common)
    # A word that nobody said weighs as much as the rarest that somebody did.
    weights = {
        stem: math.log(2 + len(shared) / max(1, counts[stem] or min(counts.values(), default=1))) for stem in wanted
    }
    total = sum(weights.values())
    # Of two statements with the same words of the query, the one with fewer others is closer.
    return {
        pk: sum(map(weights.__getitem__, common)) / total * (0.9 + 0.1 * len(common) / len(words[pk]))
        for pk, common in shared.items()
    }


def _with_fates(rows: Sequence[SearchableStatement], known: visibility.FinalContexts) -> list[CloseStatement]:
    """Returns the statements, each with what had become of it by its conversation's last call."""
    entries = entries_in((row.conversation_id, row.position) for row in rows)
    ends = known.of({(row.conversation_id, "") for row in rows})
    compactions = [compaction for end in ends.values() for compaction in end.compactions]
    judged = Statement.objects.filter(compaction__in=compactions, text__in=[row.text for row in rows])
    verdicts = {(each.compaction_id, each.text, each.context): each for each in judged}
    by_text = {(compaction, text): verdict for (compaction, text, _), verdict in verdicts.items()}
    found = []
    for row in rows:
        if (entry := entries.get((row.conversation_id, row.position))) is None:
            continue
        entry.conversation = row.conversation
        found.append(statement := CloseStatement(entry, row.text, row.context))
        end = ends.get((row.conversation_id, ""))
        if end is None or row.position > end.last_position:
            continue
        summaries = [each for each in end.compactions if each.kind != "context-edit" and each.position > row.position]
        last = summaries[-1].id if summaries else ""
        verdict = verdicts.get((last, row.text, row.context)) or by_text.get((last, row.text))
        if end.sees(row.position):
            statement.fate = "kept"
        elif verdict is not None:
            statement.fate, statement.sentence = cast(Fate, verdict.fate), one_line(verdict.closest, 400)
            named = verdict.dropped_at_id or last
            statement.compaction = next((each for each in summaries if each.id == named), summaries[-1])
        else:
            statement.compaction = end.removed_by(row.position)
            statement.fate = "unknown" if statement.compaction else "left-out"
    return found
