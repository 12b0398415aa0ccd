"""Works out which tool results of a request were cleared, by the API or by the client, before the model read it."""

from compactview.analysis.timeline.positions import NOWHERE, Positions
from compactview.analysis.timeline.steps import Step
from compactview.analysis.timeline.timeline import Timeline
from compactview.history.calls import Call
from compactview.history.values import as_count, as_text


def cleared_results(timeline: Timeline, call: Call, seen: Positions, previous: Step | None) -> Positions:
    """`previous` is the step that this call follows in a transcript. What the client cleared then stays cleared."""
    if call.applied_edits and not call.asks_for_summary:
        return _oldest_results(timeline, call, seen)
    cleared = previous.cleared if previous else NOWHERE
    if call.boundary is None or call.boundary.kind != "clearing":
        return cleared
    tools, edited = call.boundary.cleared, set(call.boundary.edited)
    entries = enumerate(timeline.at(seen))
    named = (entry for index, entry in entries if index in edited or tools.intersection(entry.message.tool_results))
    return cleared.plus(entry.position for entry in named if entry.position not in cleared)


def cleared_count(call: Call, name: str) -> int:
    """Returns one of the counts that the API reports for its edits, such as `cleared_tool_uses`."""
    return sum(as_count(edit.get(name)) or 0 for edit in call.applied_edits)


def _oldest_results(timeline: Timeline, call: Call, seen: Positions) -> Positions:
    """The API reports only a count. It clears the oldest results first, and skips those of excluded tools."""
    count = cleared_count(call, "cleared_tool_uses")
    lists = (edit.get("exclude_tools") for edit in call.edits)
    excluded = {as_text(name) for names in lists if isinstance(names, list) for name in names}
    spared: set[str] = set()
    positions = []
    for entry in timeline.at(seen):
        if count <= 0:
            break
        spared |= {id_ for id_, use in entry.message.tool_calls.items() if as_text(use.get("name")) in excluded}
        if entry.message.role == "user" and (results := entry.message.tool_results.keys() - spared):
            positions.append(entry.position)
            count -= len(results)
    return Positions.of(positions)
