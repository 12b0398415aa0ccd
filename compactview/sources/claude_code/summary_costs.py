"""Recovers the usage of a summary call, for which a transcript has only a boundary: the line that marks a compaction.

`TurnTotals` takes it from the running totals with which an SDK stream ends each turn. `match_writers` finds it in a
subagent's file, since some versions of the client have a subagent write the summary. `cost_states` has a third way.
"""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from compactview.history.calls import Call
from compactview.history.usage import Tokens, Usage
from compactview.history.values import BadRecord, Json, as_dict
from compactview.sources.claude_code import stated_usage
from compactview.sources.claude_code.lines import File, Line
from compactview.sources.claude_code.stated_usage import PLAUSIBLE, remainder
from compactview.sources.sessions.undo import UndoableDict, UndoLog

# A summary call's reply is stamped at about the time of its boundary.
_SAME_MOMENT = timedelta(seconds=30)


class _Turn(NamedTuple):
    # The `result` line that ended the turn before.
    previous_result: Line | None = None
    # The largest prompt in the stream so far.
    context: int = 0
    # The number of boundaries in this turn, and the key of the last one's call.
    attempts: int = 0
    last_attempt: str = ""
    has_subagents: bool = False
    # The keys of the main agent's replies.
    replies: tuple[str, ...] = ()


_FIRST_TURN = _Turn()


class TurnTotals:
    """Gives the replies in `calls` their final counts from the `result` line of their turn, and a summary the rest."""

    def __init__(self, log: UndoLog, calls: UndoableDict[str, Call]) -> None:
        self._calls = calls
        self._turns = UndoableDict[File, _Turn](log)
        # The turn and its `result` line, by the key of the turn's only boundary.
        self._ended = UndoableDict[str, tuple[_Turn, Line]](log)

    def read(self, line: Line) -> None:
        call = self._calls.get(line.uuid)
        if call is None and line.kind != "result":
            return
        turn = self._turns.get(line.file, _FIRST_TURN)
        if call is None:
            self._complete_replies(turn, line)
            # The remainder cannot be shared out between several attempts, or told from what subagents used.
            if turn.attempts == 1 and not turn.has_subagents:
                self._ended[turn.last_attempt] = turn, line
                self.charge(turn.last_attempt)
            turn = _Turn(line, turn.context)
        elif call.boundary:
            turn = turn._replace(attempts=turn.attempts + 1, last_attempt=line.uuid)
        elif call.usage:
            turn = turn._replace(context=max(turn.context, call.usage.top_level.prompt))
        if call and line.is_streamed and not (call.boundary or call.agent):
            turn = turn._replace(replies=(*turn.replies, line.uuid))
        self._turns[line.file] = turn._replace(has_subagents=True) if call and call.agent else turn

    def _complete_replies(self, turn: _Turn, result: Line) -> None:
        replies = {key: self._calls[key] for key in turn.replies}
        recorded = stated_usage.total(call.usage.top_level for call in replies.values() if call.usage)
        if (own := _own_usage(result.fields)) and (rest := remainder(own, recorded)) and any(rest):
            shared, left = stated_usage.share_out(replies, rest)
            # Input that none of these replies can have used shows that the turn had others.
            for key, usage in ({} if left.prompt else shared).items():
                self._calls[key] = replace(replies[key], usage=usage)

    def charge(self, key: str) -> None:
        """Gives the boundary's call the usage that its turn's replies do not explain.

        The totals are by model, so call this again if the boundary's model becomes known only later.
        """
        call = self._calls[key]
        if key not in self._ended or call.boundary is None or call.boundary.kind != "summary":
            return
        turn, result = self._ended[key]
        usage = _summary_usage(result.fields, turn.previous_result.fields if turn.previous_result else {}, call.model)
        # A resumed client's first totals may include turns that this stream does not show.
        if usage and usage.top_level.prompt <= PLAUSIBLE * max(turn.context, call.boundary.tokens or 0):
            self._calls[key] = replace(call, usage=usage)


def _own_usage(result: Json) -> Tokens | None:
    """Returns what the main agent's replies in the turn used."""
    try:
        return Usage.parse(as_dict(result.get("usage"))).top_level
    except BadRecord:
        return None


def _summary_usage(result: Json, earlier: Json, model: str) -> Usage | None:
    """Returns what a turn used beyond its replies: the growth of the running totals, less the turn's own usage."""
    now, before = (stated_usage.running_totals(fields).get(model, Tokens()) for fields in (result, earlier))
    # If the totals have fallen, the client was started again.
    growth, own = remainder(now, before) or now, _own_usage(result)
    rest = remainder(growth, own) if own else None
    return stated_usage.summary_usage(rest) if rest and rest.output else None


def match_writers(boundaries: Mapping[str, datetime], summary_calls: Mapping[str, datetime]) -> dict[str, str]:
    """Returns the summary call that wrote each boundary's summary, given when each happened or finished."""
    writers: dict[str, str] = {}
    for name, finished in sorted(summary_calls.items(), key=lambda item: item[1]):
        gaps = {key: abs(moment - finished) for key, moment in boundaries.items() if key not in writers}
        nearest = min(gaps, key=gaps.__getitem__, default=None)
        if nearest is not None and gaps[nearest] <= _SAME_MOMENT:
            writers[nearest] = name
    return writers
