"""Finds the call that a conversation should be resumed from, and checks that its history was fully recorded."""

from collections.abc import Iterator

from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.timeline.steps import Step

# Only the start of two system prompts is compared, because a date or a list of files further down can change between
# the calls of one agent.
_COMPARED_CHARACTERS = 40


class CannotResume(Exception):
    """No next request can be built. The message gives the reason and is shown to the user."""


def last_step(conversation: AnalysedConversation) -> Step:
    """Return the main agent's latest step, skipping side calls such as one that writes a title."""
    steps = [step for step in conversation.steps if not step.call.agent] or conversation.steps
    main = next((step for step in reversed(steps) if conversation.timeline.is_continued(step)), steps[0])
    return next(
        step for step in reversed(steps) if step.number <= main.number or not _is_side_call(step, main, conversation)
    )


def _is_side_call(step: Step, main: Step, conversation: AnalysedConversation) -> bool:
    """Return whether `step` has another system prompt than `main`, and so does some other job."""
    # The system prompt proves nothing here: a client may change it to ask for a summary or after a compaction, and a
    # server-side thread sends it only once.
    compacted = conversation.compactions.carried_by(step) is not conversation.compactions.carried_by(main)
    if step.summarises or compacted or step.call.thread_parent or not step.call.preamble:
        return False
    return step.call.system[:_COMPARED_CHARACTERS] != preamble_step(main).call.system[:_COMPARED_CHARACTERS]


def step_with_history(conversation: AnalysedConversation, last: Step) -> Step:
    """Return the step that holds the whole history.

    That is usually `last`. A request for a summary may leave out the latest turns, and the ordinary call before it is
    then used.
    """
    if not last.call.asks_for_summary:
        return last
    earlier = reversed(conversation.steps[: last.number - 1])
    turns = [step for step in earlier if step.ordinary and not step.call.agent]
    summarised = list(conversation.timeline.at(last.seen))
    has_replies = any(entry.message.role == "assistant" for entry in summarised)
    # A request without replies is not the history itself: the client may have flattened that into one prompt.
    if not has_replies and not conversation.compactions.latest_after(last):
        return next(iter(turns), last)
    # If the request's last message was already in the call before, it adds nothing and may stop short of that call.
    for step in turns[:1]:
        if summarised and summarised[-1].origin in {entry.origin for entry in conversation.timeline.at(step.ending)}:
            return step
    return last


def lineage(step: Step | None) -> Iterator[Step]:
    """Yield the step and those that it descends from, latest first, across compactions."""
    while step is not None:
        yield step
        step = step.source or step.parents.get("block") or step.parents.get("summary")


def preamble_step(step: Step) -> Step:
    """Return the step that sent the system prompt and tools.

    In a server-side thread, only the first call sends them.
    """
    return next((earlier for earlier in lineage(step) if not earlier.call.thread_parent), step)


def require_complete_history(step: Step) -> None:
    """Raise CannotResume unless the recording holds every message that the model was given at this step."""
    call = step.call
    if call.context is None:
        raise CannotResume("The last call's request was not recorded, and a response does not hold the history.")
    if call.boundary and call.boundary.kind == "summary":
        if not step.reply:
            raise CannotResume("The transcript ends on a compaction whose summary it does not hold.")
        if call.boundary.unresolved:
            raise CannotResume("The last compaction kept messages that the transcript does not hold.")
    elif not step.complete and call.reconstructed:
        raise CannotResume(
            "The history is partial: it starts midway, has a gap, or comes from an SDK stream, which has no prompts."
        )
    elif not step.complete:
        raise CannotResume("The history is partial: it continues a thread whose earlier calls were not recorded.")
