"""Places a call's messages on the timeline: a message that was sent before keeps its position, a new one is added."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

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


def place_request(timeline: Timeline, call: Call, parents: Parents, base: Step | None) -> PlacedRequest:
    """Places the request's messages. `base` is the step whose history the request is compared with."""
    if call.context is None:
        return PlacedRequest(NOWHERE, False, [])
    known = len(timeline.entries)
    if thread := parents.get("thread"):
        sent = _place_after(timeline, call, thread.ending, call.context.messages())
    elif "summary" in parents and call.context.length:
        sent = _place_from_client_summary(timeline, call, call.context)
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
    seen = request.sent.starting_at(summary.position) if summary else request.sent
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
    timeline.add_step(step)
    return step


def _place_after(timeline: Timeline, call: Call, known: Positions, messages: Iterable[Message]) -> Positions:
    previous, positions = known.last, []
    for message in messages:
        for part in message.parts:
            after = previous or call.agent
            positions.append(previous := (timeline.find(part, after) or timeline.add_entry(part, after)).position)
    return known.plus(positions)


def _place_from_client_summary(timeline: Timeline, call: Call, context: Context) -> Positions:
    """Places a request whose first message is a summary that an earlier, ordinary-looking call wrote."""
    first, *rest = (part for message in context.messages() for part in message.parts)
    summary = timeline.find(first, call.agent)
    if summary is None or not summary.is_summary:
        summary = timeline.add_entry(first, call.agent, is_summary=True)
    return _place_after(timeline, call, Positions.of([summary.position]), rest)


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
    same, edited = match(parts, list(timeline.at(base.ending)))
    previous, positions = None, []
    for index, part in enumerate(parts):
        after = previous or call.agent
        entry = same.get(index) or timeline.find(part, after)
        if entry is None:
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
