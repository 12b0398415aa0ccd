"""What happened between a compaction and the next time that a person spoke."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.timeline.steps import TimelineEntry
from compactview.history.messages import Message
from compactview.history.values import Json

# It is unknown if the recording ends before the result.
Outcome = Literal["ran", "failed", "rejected", "unknown"]


class AgentAction(NamedTuple):
    # The position of the reply that holds the tool call.
    position: int
    call: Json
    outcome: Outcome = "unknown"


def following_messages(compaction: AnalysedCompaction) -> Iterator[TimelineEntry]:
    """Yields the new messages that followed the summary, up to the next summary, on the branch that was taken first."""
    if compaction.summary is None or not compaction.swapped:
        return
    timeline, summary = compaction.timeline, compaction.summary
    if summary.position in compaction.step.reply:
        yield from (entry for entry in timeline.at(compaction.step.reply) if entry.position > summary.position)
    latest = None
    for step in compaction.requests_with_summary:
        if latest is not None and step.source is not latest:
            continue
        for entry in step.entries:
            if entry.is_summary and entry is not summary:
                return
            is_request_for_summary = step.summarises and not entry.message.tool_results
            if not (entry is summary or entry.revises or entry.position in compaction.kept or is_request_for_summary):
                yield entry
        if step.ordinary:
            latest = step
    # A session can end on a tool result or a rejection, which no request has carried.
    yield from (latest or compaction.step).trailing


def first_actions(compaction: AnalysedCompaction) -> list[AgentAction]:
    """Returns the tool calls that the agent made on the strength of the summary, before a person spoke again."""
    return actions_in((entry.position, entry.message) for entry in following_messages(compaction))


def actions_in(messages: Iterable[tuple[int, Message]]) -> list[AgentAction]:
    """Returns the tool calls in these messages, which come with their positions, up to the first from a person."""
    actions: dict[str, AgentAction] = {}
    for position, message in messages:
        actions |= {id_: AgentAction(position, call) for id_, call in message.tool_calls.items()}
        for id_ in message.tool_results.keys() & actions.keys():
            failure: Outcome = "rejected" if id_ in message.rejected_calls else "failed"
            actions[id_] = actions[id_]._replace(outcome=failure if id_ in message.failed_calls else "ran")
        if is_from_a_person(message):
            break
    return list(actions.values())


def is_from_a_person(message: Message) -> bool:
    return bool(message.words or message.rejected_calls or message.voice == "human")
