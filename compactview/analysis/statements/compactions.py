"""The statements at each compaction of an analysed conversation, and their fates."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.statements.extraction import Statement, extract
from compactview.analysis.statements.fates import Judgement, Verdict, judge
from compactview.analysis.timeline.steps import TimelineEntry
from compactview.history.messages import NOT_LOGGED, Message
from compactview.history.values import as_text

# Each compaction lists everything since the start, so beyond this the oldest of the lowest rank are left out.
MAX_STATEMENTS = 500


class _Judged(NamedTuple):
    # What can change while a conversation grows.
    inputs: tuple[object, ...]
    judgement: Judgement | None


# The rules run again on the latest compaction after every call, and each compaction builds on the one before.
_judged = WeakKeyDictionary[AnalysedCompaction, _Judged]()


def has_statements(compaction: AnalysedCompaction) -> bool:
    """Whether the model has worked from a summary. A subagent's prompts are a model's words, and so no statements."""
    summary = compaction.summary if compaction.swapped else None
    if summary is None or summary.message.is_missing or summary.message.is_shortened:
        return False
    return not compaction.step.call.agent


def judgement_of(compaction: AnalysedCompaction) -> Judgement | None:
    """Returns what became of everything that was said up to this compaction. None unless it `has_statements`."""
    if not has_statements(compaction):
        return None
    chain = [compaction]
    while (earlier := earlier_compaction(chain[-1])) is not None:
        chain.append(earlier)
        if earlier in _judged and _judged[earlier].inputs[0] == _inputs(earlier):
            break
    judgement = _judged[chain.pop()].judgement if earlier is not None else None
    for each in reversed(chain):
        inputs = _inputs(each), judgement
        if each not in _judged or _judged[each].inputs != inputs:
            _judged[each] = _Judged(inputs, _judge(each, judgement))
        judgement = _judged[each].judgement
    return judgement


def judge_instead(compaction: AnalysedCompaction, summary: str, after: dict[int, Message] | None = None) -> Judgement:
    """Judges another summary of the same history. `after` defaults to what really followed the recorded summary."""
    previous = _previous_verdicts(compaction)
    after = messages_after(compaction) if after is None else after
    return judge(_statements(compaction, previous, after), summary, after, _system(compaction), previous)


def statements_of(compaction: AnalysedCompaction) -> list[Statement]:
    """Returns what was said up to this compaction, in order, whether or not its summary was used."""
    return _statements(compaction, _previous_verdicts(compaction), messages_after(compaction))


def earlier_compaction(compaction: AnalysedCompaction) -> AnalysedCompaction | None:
    """Returns the compaction before this one on its thread, even if the summariser was not given its summary."""
    earlier = compaction.previous or (compaction.index.carried_by(compaction.before) if compaction.before else None)
    return earlier if earlier and earlier.age < compaction.age else None


def messages_after(compaction: AnalysedCompaction) -> dict[int, Message]:
    """Returns the new context without its summary, by the position of each message's first version."""
    positions = [*compaction.kept, *compaction.uncertain, *(compaction.context_after or ())]
    return {entry.origin: entry.message for entry in compaction.timeline.at(positions) if not entry.is_summary}


def without_summary(entry: TimelineEntry) -> Message:
    """Returns what a message holds besides a summary. A client may put the next prompt into its summary's message."""
    if not entry.is_summary:
        return entry.message
    blocks = entry.message.blocks if entry.message.voice in ("human", "notice") else []
    longest = max(range(len(blocks)), key=lambda index: len(as_text(blocks[index].get("text"))), default=0)
    return Message({"role": "user", "content": blocks[longest + 1 :]})


def _inputs(compaction: AnalysedCompaction) -> tuple[object, ...]:
    return compaction.before, compaction.next_request, compaction.kept, compaction.context_after


def _system(compaction: AnalysedCompaction) -> str:
    return (compaction.next_request or compaction.step).call.system


def _previous_verdicts(compaction: AnalysedCompaction) -> list[Verdict]:
    earlier = earlier_compaction(compaction)
    judgement = judgement_of(earlier) if earlier else None
    return judgement.verdicts if judgement else []


def _judge(compaction: AnalysedCompaction, before: Judgement | None) -> Judgement | None:
    if compaction.summary is None or not has_statements(compaction):
        return None
    previous = before.verdicts if before else []
    after = messages_after(compaction)
    statements = _statements(compaction, previous, after)
    judgement = judge(statements, compaction.summary.message.text, after, _system(compaction), previous)
    dropped = {each.statement.identity: each.dropped_at for each in previous}
    verdicts = [
        replace(each, dropped_at=dropped.get(each.statement.identity) or compaction.id)
        if each.fate == "missing"
        else each
        for each in judgement.verdicts
    ]
    judgement = judgement._replace(verdicts=verdicts)
    messages = [*dict(_history(compaction)).values(), *after.values()]
    if any(NOT_LOGGED in message.words for message in messages):
        judgement = judgement._replace(note=f"Prompts that the log shortened are left out. {judgement.note}".strip())
    if any(message.is_missing for message in messages):
        return judgement._replace(note=f"Some messages were purged, and are left out. {judgement.note}".strip())
    return judgement


def _statements(compaction: AnalysedCompaction, previous: list[Verdict], after: dict[int, Message]) -> list[Statement]:
    history = dict(_history(compaction))
    earlier = [verdict.statement for verdict in previous if verdict.statement.position not in history]
    # The cut may have split a sentence, or removed the tag that marks what follows as the client's.
    statements = extract((item for item in history.items() if NOT_LOGGED not in item[1].words), earlier)
    # The turn that follows the summary is not listed, but it may take something back.
    following = (item for item in after.items() if item[0] not in history)
    ranks = {each.identity: each.rank for each in extract(following, statements)}
    statements = [each._replace(rank=ranks.get(each.identity, each.rank)) for each in statements]
    listed = set(sorted(statements, key=lambda each: (each.rank, each.position))[-MAX_STATEMENTS:])
    return [statement for statement in statements if statement in listed]


def _history(compaction: AnalysedCompaction) -> Iterator[tuple[int, Message]]:
    for entry in compaction.timeline.at(dict.fromkeys([*compaction.context_before, *compaction.kept])):
        yield entry.origin, without_summary(entry)
