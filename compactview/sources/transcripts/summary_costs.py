"""Where a transcript does record what a summary cost."""

from collections.abc import Sequence
from datetime import timedelta

from compactview.history.calls import Call
from compactview.history.usage import Iteration, Tokens, Usage
from compactview.history.values import BadRecord, Json, as_count, as_dict

_FIELDS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
# A summary call's reply is stamped at about the time of its boundary.
_SAME_MOMENT = timedelta(seconds=30)


def remainder(result: Json, earlier: Json, model: str) -> Usage | None:
    """What an SDK turn used beyond its replies: the growth of the running totals, less the turn's own usage."""
    now, before = (as_dict(as_dict(line.get("modelUsage")).get(model)) for line in (result, earlier))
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


def name_writers(calls: Sequence[Call]) -> None:
    """Pairs each recorded summary call with the boundary that it wrote."""
    boundaries = [call for call in calls if call.boundary and call.boundary.kind == "summary"]
    for writer in calls:
        if writer.writes_summary and (moment := writer.started_at):
            free = (call for call in boundaries if call.boundary and not call.boundary.writer)
            gaps = {call: abs(call.started_at - moment) for call in free if call.started_at}
            nearest = min(gaps, key=gaps.__getitem__, default=None)
            if nearest and nearest.boundary and gaps[nearest] <= _SAME_MOMENT:
                nearest.boundary.writer = writer.name
