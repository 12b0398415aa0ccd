"""Judges what became of statements in a summary: exactly where that is possible, and otherwise by meaning or words."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse
from typing import Literal, NamedTuple

from compactview.analysis.secrets import mask
from compactview.analysis.statements import embeddings, ranking
from compactview.analysis.statements.extraction import Statement
from compactview.analysis.statements.passages import Match, Passages, exact_values, reads_as_rule
from compactview.analysis.text.languages import language, languages
from compactview.analysis.text.summary_wrappers import is_cut_short, without_wrapper
from compactview.analysis.text.words import stems, words
from compactview.history.content import full_text
from compactview.history.messages import Message
from compactview.history.notices import USER_WORDS_TAG

Fate = Literal["kept", "quoted", "reworded", "missing"]
Method = Literal["meaning", "words"]
FATES: tuple[Fate, ...] = ("kept", "quoted", "reworded", "missing")

# The share of a statement's words that a quotation has in order, and that one has which was cut or changed.
_QUOTED, _PARTLY_QUOTED = 0.85, 0.5
# By method, the score from which a statement is reworded, and the score below which it is clearly missing. By words,
# the score is the share of its words in a sentence. By meaning it is the cosine, plus a part of that share.
_REWORDED: dict[Method, float] = {"meaning": 0.52, "words": 0.35}
_CLEARLY_MISSING: dict[Method, float] = {"meaning": 0.45, "words": 0.22}
# Below this, a sentence has nothing to do with the statement, and is not shown as the closest.
_RELATED: dict[Method, float] = {"meaning": 0.2, "words": 0}
_WEIGHT_OF_WORDS = 0.3
# A rule is likelier to be carried by a sentence that reads as one, so such a sentence gains this much.
_READS_AS_RULE = 0.1
# Little survives a second summary, so there a sentence on the same topic must also share words, or be this close.
_SHARED_AGAIN, _REWORDED_AGAIN = 0.3, 0.72
# A remark with at most this many telling words must share several with a sentence, unless the cosine is this high.
_SHORT_REMARK, _SAME_MEANING = 5, 0.6
# A summary that quotes this many statements is one that goes through the user's turns.
_SEVERAL = 3
# How many characters of statements, and of sentences to compare them with, the model reads for one summary.
_STATEMENTS_READ, _SENTENCES_READ = 3000, 4000
# Each run of the model costs about as much as this many further characters.
_COST_OF_A_TEXT = 25

_REPORTS_ACTION = re.compile(r"\W*(?:(?:i|we|(?:the )?(?:assistant|agent)) )?(?:\w{2,}[^e\W]ed|ran|wrote|made|built) ")


@dataclass(frozen=True, slots=True)
class Verdict:
    statement: Statement
    fate: Fate
    # The sentence of the summary that carries it, or that comes nearest. Empty if none has anything in common with it.
    closest: str = ""
    # Whether it is kept only because the client or a hook put it back.
    is_restored: bool = False
    # Whether it was said before the previous compaction, and was still there after it.
    was_carried: bool = False
    # Whether it is missing by a margin that is wide enough for a warning.
    is_certain: bool = False
    # Whether an earlier compaction had dropped it already.
    was_missing: bool = False
    # The id of the compaction since which it has been missing.
    dropped_at: str | None = None


class Judgement(NamedTuple):
    # In the order of the statements.
    verdicts: list[Verdict]
    method: Method
    # A sentence for the reader, if the comparison was limited. Otherwise empty.
    note: str = ""

    @property
    def counts(self) -> dict[Fate, int]:
        found = Counter(verdict.fate for verdict in self.verdicts)
        return {fate: found[fate] for fate in FATES}

    @property
    def missing_first(self) -> list[Verdict]:
        """The missing ones, those most likely to matter on top, and then the others in the order they were said."""
        missing = [verdict for verdict in reversed(self.verdicts) if verdict.fate == "missing"]
        missing.sort(key=lambda verdict: (-verdict.statement.rank, not verdict.is_certain, not verdict.was_carried))
        return missing + [verdict for verdict in self.verdicts if verdict.fate != "missing"]


def judge(
    statements: Sequence[Statement],
    summary: str,
    after: Mapping[int, Message] | None = None,
    system: str = "",
    previous: Iterable[Verdict] = (),
) -> Judgement:
    """Returns the fate of each statement if the model went on with only `summary`, `after` and `system`.

    `after` holds the other messages of the new context, by the positions that the statements use. `previous` holds
    the verdicts on the summary that the summariser read in place of the older messages.
    """
    after = after or {}
    own = Passages([without_wrapper(summary)])
    context = _Context(after, system)
    by_identity = {verdict.statement.identity: verdict for verdict in previous}
    before = {each: by_identity[each.identity] for each in statements if each.identity in by_identity}
    exact = {each: verdict for each in statements if (verdict := _exactly(each, own, context, before.get(each)))}
    gone = {each for each, verdict in before.items() if verdict.fate == "missing"}
    # The summariser never saw what was missing before, so the model is not asked about that.
    for_model = [each for each in statements if each not in exact and each not in gone]
    for_model = [each for each in for_model if language(each.text) in (None, "English")]

    written = languages(own.sentences)
    method, note = _method(languages(statement.text for statement in statements), written, bool(for_model))
    quotations = {verdict.closest for verdict in exact.values() if verdict.fate == "quoted"}
    comparison = _Comparison(own, context, written, quotations)
    if method == "meaning":
        comparison.embed(for_model)
    judged = [
        replace(
            exact.get(each) or comparison.verdict(each, before.get(each)),
            was_carried=each in before and each not in gone,
            was_missing=each in gone,
        )
        for each in statements
    ]
    if is_cut_short(summary):
        note = "The recording holds only the start of the summary, so what seems missing may be in the rest."
        judged = [replace(verdict, is_certain=False) for verdict in judged]
    return Judgement(judged, method, note)


def worth_a_warning(judgement: Judgement) -> list[Verdict]:
    """Returns the rules and decisions that this summary clearly dropped, those most likely to matter first."""
    covered_turns = {verdict.statement.position for verdict in judgement.verdicts if verdict.fate != "missing"}
    quotes_the_user = judgement.counts["quoted"] >= _SEVERAL

    def matters(verdict: Verdict) -> bool:
        statement = verdict.statement
        if statement.rank >= ranking.LIKELY_RULE:
            return True
        if verdict.was_carried:
            return statement.rank >= ranking.LIKELY_DECISION
        if quotes_the_user:
            # A summariser that goes through the turns and quotes a part of one has usually left out an aside.
            return statement.rank >= ranking.DECISION and statement.position not in covered_turns
        return statement.rank > ranking.LIKELY_DECISION

    return [each for each in judgement.missing_first if each.is_certain and not each.was_missing and matters(each)]


def _method(spoken: list[str], written: list[str], needs_model: bool) -> tuple[Method, str]:
    if spoken and written and not {*spoken} & {*written}:
        return "words", (
            f"The user wrote in {spoken[0]} and the summary is in {written[0]}, "
            "so what seems missing may have been translated."
        )
    if spoken and "English" not in spoken:
        return "words", f"Judged by words, since the user wrote in {spoken[0]} and the model reads only English."
    if embeddings.model() if needs_model else embeddings.is_enabled():
        return "meaning", ""
    return "words", f"Judged by words, since {embeddings.why_unavailable()}."


class _Context:
    """What the model reads beside the summary. Tool output is left out: in pages of it, anything seems to be there."""

    def __init__(self, after: Mapping[int, Message], system: str) -> None:
        self.positions = after.keys()
        system_messages = (message.text for message in after.values() if message.voice == "system")
        self.system = Passages([system, *system_messages])
        self.typed = Passages(message.words for message in after.values())
        self.notices = Passages(full_text(message) for message in after.values() if _holds_notice(message))
        record = self.notices.text.partition(f"<{USER_WORDS_TAG}>")[2].partition(f"</{USER_WORDS_TAG}>")[0]
        self._record = _run_of_words(record) if record else ""

    def is_in_record(self, statement: Statement) -> bool:
        """Whether the hook put it back. It gives a bare reply with its question, and masks secrets."""
        return bool(self._record) and _run_of_words(mask(statement.subject)) in self._record


def _holds_notice(message: Message) -> bool:
    """A client may attach its own text to a person's turn, too."""
    text = message.text
    is_attached = "<" in text[:1] + text[-1:] or USER_WORDS_TAG in text
    return message.voice == "notice" or (is_attached and message.role != "assistant")


def _run_of_words(text: str) -> str:
    return f" {' '.join(words(text))} "


def _exactly(statement: Statement, own: Passages, context: _Context, before: Verdict | None) -> Verdict | None:
    text = statement.text
    quoted = own.quotation(text)
    closest = quoted.sentence if quoted.score >= _PARTLY_QUOTED else ""
    if statement.position in context.positions:
        return Verdict(statement, "kept", closest)
    if quoted.score >= _QUOTED and not _contradicts(statement, closest) and _has_values(text, own):
        return Verdict(statement, "quoted", closest)
    # A one-word reply counts as quoted only in its first summary, since a later summary's "no" may be another reply.
    # "Yes" never counts, because summaries also quote the bare assents that are not listed as statements.
    if not before and words(text) != ["yes"] and (reply := own.quoted_reply(text)):
        return Verdict(statement, "quoted", reply)
    if _holds(context.system, text) or _holds(context.typed, text):
        return Verdict(statement, "kept", closest)
    if context.is_in_record(statement) or _holds(context.notices, text):
        return Verdict(statement, "kept", closest, is_restored=True)
    if closest and len(stems(text)) > 3 and not _contradicts(statement, closest) and _has_values(text, own):
        return Verdict(statement, "reworded", closest)
    if before and before.fate == "reworded" and (carried := own.quotation(before.closest)).score >= _QUOTED:
        return Verdict(statement, "reworded", carried.sentence)
    return None


def _holds(place: Passages, text: str) -> bool:
    return place.quotation(text).score >= _QUOTED and _has_values(text, place)


def _has_values(text: str, *places: Passages) -> bool:
    values = exact_values(text)
    return 2 * sum(any(place.has_value(value) for place in places) for value in values) >= len(values)


def _contradicts(statement: Statement, sentence: str) -> bool:
    """ "Deleted the backups" is very close to "never delete the backups", and does not carry it."""
    plain = sentence.lower().replace("’", "'")
    is_ban = statement.rank > ranking.DECISION and re.search(r"\b(?:never|not)\b|n['’]t\b", statement.text.lower())
    return bool(is_ban and _REPORTS_ACTION.match(plain) and not reads_as_rule(plain))


class _Comparison:
    """Finds the closest sentence for statements that are not quoted."""

    def __init__(self, own: Passages, context: _Context, written: list[str], quotations: set[str]) -> None:
        self._own, self._context, self._written = own, context, written
        # A sentence that quotes one statement resembles others by the same person, and carries none of them.
        self._quotations = quotations
        self._similarities: dict[Statement, dict[str, float]] = {}

    def embed(self, statements: list[Statement]) -> None:
        """Has the model compare as many of them as its budget allows, starting with those that matter most."""
        ordered = sorted(statements, key=lambda each: (-each.rank, -each.position))
        chosen = ordered[: len(_within((each.subject for each in ordered), _STATEMENTS_READ))]
        if not chosen or (model := embeddings.model()) is None:
            return
        # Sentences that share words with a statement come first, and then those that read as a rule or as prose.
        promise: dict[str, float] = {
            sentence: 0.2 * (sentence in self._own.rules) + 0.1 * ("user" in sentence.lower())
            for sentence in self._own.sentences
            if len(stems(sentence)) > 1 and sentence not in self._quotations
        }
        for statement in chosen:
            for sentence, share in self._overlaps(statement.subject).items():
                promise[sentence] = max(promise.get(sentence, 0), share)
        sentences = _within(sorted(promise, key=lambda sentence: -promise[sentence]), _SENTENCES_READ)
        rows = model.similarities([statement.subject for statement in chosen], sentences)
        self._similarities = {
            each: dict(zip(sentences, row, strict=True)) for each, row in zip(chosen, rows, strict=True)
        }

    def verdict(self, statement: Statement, before: Verdict | None) -> Verdict:
        shares = scores = self._overlaps(statement.subject)
        method: Method = "words"
        if cosines := self._similarities.get(statement):
            method = "meaning"
            rules = self._own.rules if statement.rank >= ranking.LIKELY_DECISION and not before else set()
            scores = {
                text: cosine + _WEIGHT_OF_WORDS * shares.get(text, 0) + _READS_AS_RULE * (text in rules)
                for text, cosine in cosines.items()
            }
        ordered = sorted((Match(score, text) for text, score in scores.items()), key=lambda match: -match.score)
        near = (text for score, text in ordered if score >= _RELATED[method] and text in self._own.text)
        closest = next(filterfalse(self._own.only_names_a_topic, near), "")
        possible = [match for match in ordered if not _contradicts(statement, match.sentence)]
        # A sentence that has only its topic cannot reword a statement. But if one is close, the loss is uncertain.
        carriers = (match for match in possible if self._may_carry(match.sentence, statement, is_carried=bool(before)))
        best = next(carriers, Match())
        nearest = possible[0].score if possible else 0

        enough, too_little = _REWORDED[method], _CLEARLY_MISSING[method]
        if before and before.fate == "missing":
            # The summariser never saw it, so only nearly the same words can bring it back.
            enough = _QUOTED
            if best.score < enough:
                return Verdict(statement, "missing", closest, is_certain=before.is_certain)
        elif before and method == "meaning" and max(shares.values(), default=0) < _SHARED_AGAIN:
            enough, too_little = _REWORDED_AGAIN, _REWORDED_AGAIN - 0.1
        elif before and method == "words":
            too_little = _SHARED_AGAIN
        has_values = _has_values(statement.text, self._own, self._context.system)
        if has_values and best.score >= enough:
            if best.sentence in self._own.text:
                return Verdict(statement, "reworded", best.sentence)
            return Verdict(statement, "kept", closest)
        is_certain = nearest < (too_little if has_values else enough) and not self._may_hide(statement, method)
        return Verdict(statement, "missing", closest, is_certain=is_certain)

    def _may_carry(self, sentence: str, statement: Statement, *, is_carried: bool) -> bool:
        """A short remark is near every sentence on its subject, and few survive a second summary.

        So there it needs more than a word in common with one. A first summary seldom loses any, and is trusted.
        """
        if self._own.only_names_a_topic(sentence):
            return False
        wanted = stems(statement.subject)
        if not is_carried or statement.rank >= ranking.LIKELY_RULE or len(wanted) > _SHORT_REMARK:
            return True
        shared = len(wanted & stems(sentence))
        cosine = self._similarities.get(statement, {}).get(sentence)
        if cosine is None:
            return shared >= 2
        return cosine >= _SAME_MEANING or shared > 2 or shared == len(wanted) == 2

    def _overlaps(self, text: str) -> dict[str, float]:
        # A client's system prompt is so long that it has a sentence on almost any topic.
        shares = {each: share for each, share in self._context.system.overlaps(text).items() if share > _PARTLY_QUOTED}
        shares |= self._own.overlaps(text)
        return {each: share for each, share in shares.items() if each not in self._quotations or share > _PARTLY_QUOTED}

    def _may_hide(self, statement: Statement, method: Method) -> bool:
        """Whether a sentence that reads as a rule could be the statement, in words that this method cannot match."""
        if len(stems(statement.text)) < 2 and statement.rank < ranking.LIKELY_RULE:
            return True
        if self._written and language(statement.text) not in (None, *self._written):
            return self._written[0] not in ("English", "German") or bool(self._own.rules)
        if method == "meaning":
            return False
        related = (sentence for sentence, share in self._overlaps(statement.text).items() if share >= 0.15)
        return any(sentence in self._own.rules or sentence in self._context.system.rules for sentence in related)


def _within(texts: Iterable[str], characters: int) -> list[str]:
    """Returns the first texts, up to this many characters as the model reads them."""
    chosen = []
    for text in texts:
        characters -= _COST_OF_A_TEXT + min(len(text), embeddings.LONGEST_TEXT)
        if characters < 0:
            break
        chosen.append(text)
    return chosen
