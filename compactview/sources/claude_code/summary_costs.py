"""Where a transcript does record what a summary cost."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta

from compactview.history.calls import Call
from compactview.history.usage import Iteration, Tokens, Usage
from compactview.history.values import BadRecord, Json, as_count, as_dict
from compactview.sources.claude_code.lines import Line

_FIELDS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
# A summary call's reply is stamped at about the time of its boundary.
_SAME_MOMENT = timedelta(seconds=30)
# A remainder of more than this many times the context holds other calls too.
_PLAUSIBLE = 2


def charge_turns(stream: Iterable[Line], made: Mapping[str, Call]) -> None:
    """Gives a summary what its turn's `result` line leaves unexplained. `made` has the call of each line."""
    earlier: Json = {}
    turn: list[Call] = []
    context = 0
    for line in stream:
        if call := made.get(line.uuid):
            turn.append(call)
            if not call.boundary and call.usage:
                context = max(context, call.usage.top_level.prompt)
        elif line.kind == "result":
            attempts = [call for call in turn if call.boundary]
            # The remainder cannot be shared out between several attempts, or told from what subagents used.
            if len(attempts) == 1 and not any(call.agent for call in turn):
                _charge(attempts[0], line.fields, earlier, context)
            earlier, turn = line.fields, []


def _charge(call: Call, result: Json, earlier: Json, context: int) -> None:
    if call.boundary is None or call.boundary.kind != "summary":
        return
    usage = _remainder(result, earlier, call.model)
    # A resumed client's first totals may include turns that this stream does not show.
    if usage and usage.top_level.prompt <= _PLAUSIBLE * max(context, call.boundary.tokens or 0):
        call.usage = usage


def _running_totals(result: Json, model: str) -> Json:
    """A model's name may have a suffix here, such as `[1m]`, that its replies lack."""
    models = as_dict(result.get("modelUsage"))
    return as_dict(next((counts for name, counts in models.items() if name.partition("[")[0] == model), None))


def _remainder(result: Json, earlier: Json, model: str) -> Usage | None:
    """What an SDK turn used beyond its replies: the growth of the running totals, less the turn's own usage."""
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


def name_writers(calls: Sequence[Call], finished: Mapping[Call, datetime | None]) -> None:
    """Pairs each recorded summary call with the boundary that it wrote, by when it `finished`."""
    boundaries = [call for call in calls if call.boundary and call.boundary.kind == "summary"]
    for writer, moment in finished.items():
        if moment:
            free = (call for call in boundaries if call.boundary and not call.boundary.writer)
            gaps = {call: abs(call.started_at - moment) for call in free if call.started_at}
            nearest = min(gaps, key=gaps.__getitem__, default=None)
            if nearest and nearest.boundary and gaps[nearest] <= _SAME_MOMENT:
                nearest.boundary.writer = writer.name
