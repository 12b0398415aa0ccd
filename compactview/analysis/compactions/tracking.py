"""Follows compactions through the later requests: which summary each one carries, and which it ought to carry."""

from itertools import islice
from operator import attrgetter

from compactview.analysis.compactions.attempts import client_summary, find_attempts
from compactview.analysis.compactions.compaction import AnalysedCompaction, CompactionIndex, FirstUse, started_later
from compactview.analysis.timeline.placement import Parents, source_of
from compactview.analysis.timeline.positions import Positions
from compactview.analysis.timeline.steps import Step, TimelineEntry
from compactview.history.messages import field_hash


def step_to_compare_with(index: CompactionIndex, parents: Parents) -> Step | None:
    """Returns the step whose history a request with these parents most probably continues.

    That is its parent, unless the parent asked for a summary: such a request may leave out the latest turns.
    """
    base = source_of(parents) or parents.get("block")
    if base is None or not base.call.asks_for_summary or not (attempts := index.attempted_by(base)):
        return base
    requests = attempts[0].requests_with_summary
    return requests[-1] if requests else index.last_turn_on_history(base) or base


def with_right_block(index: CompactionIndex, sent: Positions, source: Step | None) -> Positions:
    """Returns `sent`, corrected for the case that two compactions gave blocks that read exactly alike.

    The request is taken to carry the block that is followed by none of the messages that it replaced.
    """
    placed = index.timeline.last_summary(sent)
    expected = index.latest_after(source) if source else None
    if placed is None or expected is None or (other := expected.summary) is None or other.position in sent:
        return sent
    if other.message.block is None or other.message.meaning != placed.message.meaning:
        return sent
    seen, writer = sent.starting_at(placed.position), index.that_wrote(placed)
    is_doubtful = placed.position < other.position or (writer and writer.is_repeated_in(seen))
    if is_doubtful and not expected.is_repeated_in(seen):
        return Positions.of(other.position if position == placed.position else position for position in sent)
    return sent


def track_compactions(index: CompactionIndex, step: Step) -> None:
    """Records what the step's request shows of earlier compactions, and then the compactions that it attempted."""
    _identify_summaries(index, step)
    _track_request(index, step)
    for attempt in find_attempts(index, step):
        _record(index, attempt, step)


def _identify_summaries(index: CompactionIndex, step: Step) -> None:
    """Records which compaction is behind each summary that the request is the first to send in this form."""
    for entry in step.entries:
        if entry.message.block is not None and not entry.is_reply and (found := _origin_of_block(index, entry, step)):
            index.writers.add(step.number, entry.position, found)
    if (writer := step.parents.get("summary")) and (summary := index.timeline.last_summary(step.sent)):
        if known := next((each for each in index if each.mechanism == "client" and each.payer is writer), None):
            index.writers.add(step.number, summary.position, known)
        else:
            _record(index, client_summary(index, step, summary), step)


def _origin_of_block(index: CompactionIndex, entry: TimelineEntry, step: Step) -> AnalysedCompaction | None:
    """Returns the compaction behind a block that the client did not send back as it was given."""
    if entry.revises is not None:
        return index.that_wrote(entry.revises)
    for field in ("signature", "content"):
        if value := field_hash(entry.message.block or {}, field):
            for compaction in reversed(index):
                if compaction.block and field_hash(compaction.block.message.block or {}, field) == value:
                    return compaction
    # An unsigned block whose text was changed can still be recognised by the rest of the reply that it opened.
    following = next(islice(index.timeline.at(step.sent.starting_at(entry.position)), 1, None), None)
    if following and following.is_reply and following.message.part:
        return index.that_wrote(index.timeline[following.position - 1])
    return None


def _track_request(index: CompactionIndex, step: Step) -> None:
    number, source = step.number, step.source
    summary = index.timeline.last_summary(step.sent)
    carried = index.that_wrote(summary) if summary else None
    # A transcript cannot show a request that lacks its summary, and a summary of unknown origin counts as the newest.
    expected = carried if step.call.reconstructed or (summary and not carried) else _newest(index, carried, source)
    if carried:
        index.carried.add(number, step, carried)
        index.with_summary.add(number, carried, step)
        if carried.after is None and step.accepted and step.call.is_recorded:
            index.first_uses.add(number, carried, _first_use(carried, step))
    if expected:
        index.expected.add(number, step, expected)
        if expected is not carried:
            index.without_summary.add(number, expected, step)
    if source is not None and source.call.boundary and not source.reply:
        # A clearing leaves no summary to carry, so the call that follows it counts as the first to work from it.
        index.with_summary.add(number, index.attempted_by(source)[0], step)
    starts_afresh = step.call.label and step.sent and source is None and summary is None and step.ordinary
    if starts_afresh and (latest := next((each for each in reversed(index) if each.summary), None)):
        index.unrelated.add(number, latest, step)


def _newest(
    index: CompactionIndex, carried: AnalysedCompaction | None, source: Step | None
) -> AnalysedCompaction | None:
    """Returns the newer of two compactions: the one that a request carries, and the latest of its history."""
    inherited = index.latest_after(source) if source else None
    if inherited is None or carried is None:
        return carried or inherited
    if index.carried_by(inherited.step) is index.carried_by(carried.step):
        return carried  # Both summarise the same history, and a client may take either.
    return max(carried, inherited, key=attrgetter("age"))


def _first_use(compaction: AnalysedCompaction, step: Step) -> FirstUse:
    if compaction.mechanism != "on-demand":
        is_inferred = compaction.mechanism == "client" and compaction.step.call.boundary is None
        kept = _kept_tail(compaction, step) if is_inferred else compaction.kept
        return FirstUse(step, compaction.before, kept, in_background=False)
    # These turns were taken on the old history after the summary had been asked for.
    turns = [s for s in compaction.requests_without_summary if s.ordinary and compaction.is_repeated_in(s.seen)]
    in_background = any(started_later(turn, compaction.step) for turn in turns)
    return FirstUse(step, turns[-1] if turns else compaction.before, _kept_tail(compaction, step), in_background)


def _kept_tail(compaction: AnalysedCompaction, step: Step) -> Positions:
    """Returns the older messages that the step sends after the summary, and that were not summarised."""
    timeline = compaction.timeline
    summarised = {entry.origin for entry in timeline.at(compaction.replaced)}
    tail = [
        entry
        for entry in timeline.at(step.seen)
        if (entry.revises or entry).step_number != step.number
        if entry.origin not in summarised and not entry.is_summary and entry.message.blocks
    ]
    # A turn that the model has not answered yet is the new one, even if a failed request carried it before.
    while tail and tail[-1].message.role != "assistant":
        tail.pop()
    return Positions.of(entry.position for entry in tail)


def _record(index: CompactionIndex, compaction: AnalysedCompaction, current: Step) -> None:
    """Records a compaction that was found at the current step, which for a client's summary is not its own step."""
    number, step = current.number, compaction.step
    if compaction.block is not None:
        index.writers.add(number, compaction.block.position, compaction)
    if compaction.summary is not None:
        for earlier in reversed(index):
            if earlier.outcome == "ok":
                break
            index.made_up_for.add(number, earlier.step, compaction)
        # Whichever of these steps the client continues, it ought to send the new summary.
        for each in [step, *(index.steps_on_history(step) if compaction.mechanism == "on-demand" else ())]:
            index.superseded.add(number, each, compaction)
    index.add(number, compaction)
