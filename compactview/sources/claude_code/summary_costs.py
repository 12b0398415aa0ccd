"""The two cases in which the cost of a summary is known, although the client does not record the call for it.

An SDK stream ends each turn with running totals that include the summary call. And some versions of the client have a
subagent write the summary, whose file holds the call.
"""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from compactview.history.calls import Call
from compactview.history.usage import Iteration, Tokens, Usage
from compactview.history.values import BadRecord, Json, as_count, as_dict
from compactview.sources.claude_code.lines import File, Line
from compactview.sources.sessions.undo import UndoableDict, UndoLog

_FIELDS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
# A summary call's reply is stamped at about the time of its boundary.
_SAME_MOMENT = timedelta(seconds=30)
# A remainder of more than this many times the context holds other calls too.
_PLAUSIBLE = 2


class _Turn(NamedTuple):
    # The `result` line that ended the turn before.
    previous_result: Line | None = None
    # The largest prompt in the stream so far.
    context: int = 0
    # The number of boundaries in this turn, and the key of the last one's call.
    attempts: int = 0
    last_attempt: str = ""
    has_subagents: bool = False


_FIRST_TURN = _Turn()


class TurnTotals:
    """Gives a summary in `calls` the usage that the `result` line of its turn leaves unexplained."""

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
            # The remainder cannot be shared out between several attempts, or told from what subagents used.
            if turn.attempts == 1 and not turn.has_subagents:
                self._ended[turn.last_attempt] = turn, line
                self.charge(turn.last_attempt)
            turn = _Turn(line, turn.context)
        elif call.boundary:
            turn = turn._replace(attempts=turn.attempts + 1, last_attempt=line.uuid)
        elif call.usage:
            turn = turn._replace(context=max(turn.context, call.usage.top_level.prompt))
        self._turns[line.file] = turn._replace(has_subagents=True) if call and call.agent else turn

    def charge(self, key: str) -> None:
        """The totals are by model, so call this again if the boundary's model becomes known only later."""
        call = self._calls[key]
        if key not in self._ended or call.boundary is None or call.boundary.kind != "summary":
            return
        turn, result = self._ended[key]
        usage = _remainder(result.fields, turn.previous_result.fields if turn.previous_result else {}, call.model)
        # A resumed client's first totals may include turns that this stream does not show.
        if usage and usage.top_level.prompt <= _PLAUSIBLE * max(turn.context, call.boundary.tokens or 0):
            self._calls[key] = replace(call, usage=usage)


def _running_totals(result: Json, model: str) -> Json:
    """A model's name may have a suffix here, such as `[1m]`, that its replies lack."""
    models = as_dict(result.get("modelUsage"))
    return as_dict(next((counts for name, counts in models.items() if name.partition("[")[0] == model), None))


def _remainder(result: Json, earlier: Json, model: str) -> Usage | None:
    """Returns what a turn used beyond its replies: the growth of the running totals, less the turn's own usage."""
    now, before = _running_totals(result, model), _running_totals(earlier, model)
    totals, start = ([as_count(counts.get(name)) or 0 for name in _FIELDS] for counts in (now, before))
    if any(total < first for total, first in zip(totals, start, strict=True)):
        start = [0] * len(_FIELDS)  # The client was started again.
    try:
        own = Usage.parse(as_dict(result.get("usage"))).top_level
    except BadRecord:
        return None
    rest = Tokens(*(total - first - used for total, first, used in zip(totals, start, own, strict=False)))
    if min(rest) < 0 or not rest.output:
        return None
    return Usage(rest, (Iteration("compaction", "", rest),))


def match_writers(boundaries: Mapping[str, datetime], summary_calls: Mapping[str, datetime]) -> dict[str, str]:
    """Returns the summary call that wrote each boundary's summary, given when each happened or finished."""
    writers: dict[str, str] = {}
    for name, finished in sorted(summary_calls.items(), key=lambda item: item[1]):
        gaps = {key: abs(moment - finished) for key, moment in boundaries.items() if key not in writers}
        nearest = min(gaps, key=gaps.__getitem__, default=None)
        if nearest is not None and gaps[nearest] <= _SAME_MOMENT:
            writers[nearest] = name
    return writers
