"""Places a call's messages on the timeline: a message that was sent before keeps its position, a new one is added."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from compactview.analysis.linking.client_summaries import SYSTEM_PROMPT, place_of_summary
from compactview.analysis.linking.link_keys import FOLLOWS, LinkKind
from compactview.analysis.timeline import clearing
from compactview.analysis.timeline.matching import match
from compactview.analysis.timeline.positions import NOWHERE, Positions
from compactview.analysis.timeline.steps import Step, TimelineEntry
from compactview.analysis.timeline.timeline import Timeline
from compactview.history.calls import Boundary, Call
from compactview.history.contexts import Context
from compactview.history.messages import Message
from compactview.pricing.bills import bill
from compactview.pricing.price_lists import PriceList

Parents = Mapping[LinkKind, Step]


class PlacedRequest(NamedTuple):
    sent: Positions
    # Whether `sent` is everything that the model was given.
    complete: bool
    new_entries: list[TimelineEntry]


def source_of(parents: Parents) -> Step | None:
    """Returns the parent that gave the latest reply in the request."""
    return parents.get("thread") or parents.get("reply") or parents.get(FOLLOWS)


def turn_before_summary(parents: Parents) -> Step | None:
    """For a request that swaps in a client's summary, returns the last turn on the old history."""
    writer = parents["summary"]
    turns = (source_of(parents), parents.get("history"), writer.source)
    return max((turn for turn in turns if turn and turn is not writer), key=lambda turn: turn.number, default=None)


def place_request(timeline: Timeline, call: Call, parents: Parents, base: Step | None) -> PlacedRequest:
    """Places the request's messages. `base` is the step whose history the request is compared with."""
    if call.context is None:
        return PlacedRequest(NOWHERE, False, [])
    known = len(timeline.entries)
    if thread := parents.get("thread"):
        sent = _place_after(timeline, call, thread.ending, call.context.messages())
    elif "summary" in parents and call.context.length:
        sent = _place_from_client_summary(timeline, call, call.context, parents)
    elif base is None:
        sent = _place_after(timeline, call, NOWHERE, call.context.messages())
    elif (added := _messages_added(timeline, base, call.context)) is not None:
        sent = _place_after(timeline, call, base.ending, added)
    else:
        sent = _place_changed_history(timeline, call, call.context, base)
    complete = thread.complete if thread else call.complete and not call.thread_parent
    return PlacedRequest(sent, complete, timeline.entries[known:])


def place_reply(
    timeline: Timeline, call: Call, parents: Parents, request: PlacedRequest, prices: PriceList, *, summarises: bool
) -> Step:
    """Places the reply, which completes the step. The step is added to the timeline and returned."""
    boundary = call.boundary
    if boundary and call.usage and "writer" in parents:
        # The usage of this summary is already counted with the recorded call that wrote it.
        call = replace(call, usage=None)
    summary = timeline.last_summary(request.sent)
    # The model does read what a client puts before its own summary.
    hides_earlier = summary is not None and (call.reconstructed or summary.message.block is not None)
    seen = request.sent.starting_at(summary.position) if summary and hides_earlier else request.sent
    is_client_summary = boundary is not None and boundary.kind == "summary"
    parts = call.reply.parts if call.reply and call.reply.blocks else ()
    reply_position, previous, replies = len(timeline.entries) + 1, request.sent.last, []
    for part in parts:
        is_summary = is_client_summary and part is parts[-1]
        replies.append(timeline.add_entry(part, previous or call.agent, is_reply=True, is_summary=is_summary))
        previous = replies[-1].position
    step = Step(
        call=call,
        id=call.id,
        number=len(timeline.steps) + 1,
        ordinal=(timeline.steps[-1].ordinal if timeline.steps else 0) + call.is_recorded,
        bill=bill(call, prices),
        parents=parents,
        source=source_of(parents),
        sent=request.sent,
        complete=request.complete,
        seen=seen,
        cleared=clearing.cleared_results(timeline, call, seen, parents.get(FOLLOWS)),
        reply=Positions.of(entry.position for entry in replies),
        reply_position=reply_position,
        kept=_kept_tail(timeline, boundary, seen) if boundary and is_client_summary else None,
        entries=[*request.new_entries, *replies],
        summarises=summarises,
    )
    if call.trailing:
        unread = _place_after(timeline, call, step.ending, call.trailing).without(step.ending)
        step = replace(step, trailing=list(timeline.at(unread)))
    timeline.add_step(step)
    return step


def _place_after(timeline: Timeline, call: Call, known: Positions, messages: Iterable[Message]) -> Positions:
    previous, positions = known.last, []
    for message in messages:
        for part in message.parts:
            after = previous or call.agent
            positions.append(previous := (timeline.find(part, after) or timeline.add_entry(part, after)).position)
    return known.plus(positions)


def _place_from_client_summary(timeline: Timeline, call: Call, context: Context, parents: Parents) -> Positions:
    """Places a request that swaps in a summary which an earlier, ordinary-looking call wrote."""
    writer, before = parents["summary"], turn_before_summary(parents)
    known = list(timeline.at((before or writer).ending))
    messages = context.messages()
    place = place_of_summary(call, writer.call)
    if place == SYSTEM_PROMPT and writer.call.reply:
        # The system prompt has no place on the timeline, so the writer's reply stands for the summary in it.
        messages, place = [writer.call.reply, *messages], 0
    elif place is None:
        # The text was purged. The summary is then the first message that is new.
        old = {entry.message.meaning for entry in known}
        place = next((index for index, message in enumerate(messages) if message.meaning not in old), 0)
    parts = [part for message in messages for part in message.parts]
    return _place_parts(timeline, call, parts, known, sum(len(message.parts) for message in messages[:place]))


def _messages_added(timeline: Timeline, base: Step, context: Context) -> list[Message] | None:
    """Returns the new messages if the request simply continues `base`, and else None. It reads only what is new."""
    boundary = base.call.boundary
    earlier = boundary.after if boundary and boundary.after else base.call.context
    if earlier is None or base.call.thread_parent or context.length < earlier.length:
        return None
    nodes = list(islice(context.backwards(), context.length - earlier.length))
    start = nodes[-1].parent if nodes else context
    if start is not earlier and start.meaning != earlier.meaning:
        return None
    parts = [part for node in reversed(nodes) for part in node.message.parts]
    reply = [] if boundary else [entry.message for entry in timeline.at(base.reply)]
    if len(parts) < len(reply) or any(a.meaning != b.meaning for a, b in zip(parts, reply, strict=False)):
        return None
    return parts[len(reply) :]


def _place_changed_history(timeline: Timeline, call: Call, context: Context, base: Step) -> Positions:
    parts = [part for message in context.messages() for part in message.parts]
    known = list(timeline.at(base.ending))
    if known and _is_in_system_prompt(timeline, known[0], call):
        parts.insert(0, known[0].message)
    return _place_parts(timeline, call, parts, known)


def _is_in_system_prompt(timeline: Timeline, entry: TimelineEntry, call: Call) -> bool:
    """Whether the entry is a summary that the client keeps in the system prompt, and this call's has it too."""
    writer = timeline.step_of(entry).parents.get("summary") if entry.is_summary else None
    return writer is not None and place_of_summary(call, writer.call) == SYSTEM_PROMPT


def _place_parts(
    timeline: Timeline, call: Call, parts: list[Message], known: list[TimelineEntry], summary_index: int | None = None
) -> Positions:
    same, edited = match(parts, known)
    previous, positions = None, []
    for index, part in enumerate(parts):
        after = previous or call.agent
        entry = same.get(index) or timeline.find(part, after)
        if index == summary_index:
            entry = entry if entry and entry.is_summary else timeline.add_entry(part, after, is_summary=True)
        elif entry is None:
            original = edited.get(index)
            entry = timeline.add_entry(part, after, revises=original and (original.revises or original))
        positions.append(previous := entry.position)
    return Positions.of(positions)


def _kept_tail(timeline: Timeline, boundary: Boundary, seen: Positions) -> Positions:
    """Returns the positions of the messages that the client says it kept. They are searched for from the end."""
    meanings = [message.meaning for message in boundary.kept]
    kept = []
    for entry in timeline.at(reversed(seen)):
        if meanings and entry.message.meaning == meanings[-1]:
            meanings.pop()
            kept.append(entry.position)
    return Positions.of(reversed(kept))
