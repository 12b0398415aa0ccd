"""Links a summary in a client's transcript to the call in recorded API traffic that wrote it."""

from collections.abc import Iterable, Sequence

from compactview.analysis.linking.client_summaries import wrote
from compactview.analysis.linking.linker import LinkedCall
from compactview.history.calls import Call

# How many calls before a boundary are searched for the one that wrote its summary.
WRITER_DISTANCE = 8


def with_writers(earlier: Sequence[LinkedCall], calls: Iterable[LinkedCall]) -> list[LinkedCall]:
    """Returns the calls, with a "writer" link added to each boundary whose writer is found among those before it."""
    result = list(earlier[-WRITER_DISTANCE:])
    start = len(result)
    for call, links in calls:
        writer = call.boundary and "writer" not in links and _find_writer(call, result[-WRITER_DISTANCE:])
        result.append(LinkedCall(call, {**links, "writer": writer.name} if writer else links))
    return result[start:]


def writer_names(calls: Iterable[LinkedCall]) -> set[str]:
    """Returns the names of the calls whose replies these calls use as summaries."""
    return {name for _, links in calls for kind, name in links.items() if kind in ("writer", "summary")}


def is_declared_summary(call: Call) -> bool:
    """Whether the call itself shows that it is for a summary. Of other calls, only a later one can reveal that."""
    return call.asks_for_summary or call.writes_summary or call.boundary is not None


def _find_writer(boundary: Call, earlier: Sequence[LinkedCall]) -> Call | None:
    taken = writer_names(earlier)
    candidates = [
        call
        for call, _ in earlier
        if not (call.reconstructed or call.error or call.asks_for_summary or call.name in taken)
    ]
    return next((call for call in reversed(candidates) if wrote(call, boundary)), None)
