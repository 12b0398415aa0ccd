"""Takes a conversation's calls through the stages of the analysis, one step after the other.

A stage reads what is known so far and adds its results under the number of the current step. It never changes an
earlier result. So the analysis can be cut back to any step and continued, and a first analysis continues from step 1.
To add a stage, keep its results in `Facts` on the conversation, and name it in `_add_step` and `_cut_back`.
"""

from collections.abc import Sequence
from typing import NamedTuple

from compactview.analysis.compactions import tracking
from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.costs.totals import totals_of
from compactview.analysis.linking.linker import LinkedCall
from compactview.analysis.linking.writers import WRITER_DISTANCE, is_declared_summary, with_writers, writer_names
from compactview.analysis.timeline import placement


class Change(NamedTuple):
    """Where the results of a conversation may differ from what they were. By default, that is everywhere."""

    first_step: int = 1
    # A new step also reveals things about earlier ones. These are the numbers of the first step with a compaction
    # that may have changed, of the first whose compaction's payoff may have, and of the failures that were retried.
    first_compaction_step: int = 1
    first_payoff_step: int = 1
    retried_steps: frozenset[int] = frozenset()
    # The steps with a thread's first clearing, if the balance of that thread's clearings may have changed.
    clearing_steps: frozenset[int] = frozenset()
    # The position of the first message whose carrying cost may have changed.
    first_carried_position: int = 1


def continue_from(conversation: AnalysedConversation, number: int, calls: Sequence[LinkedCall]) -> Change:
    """Replaces the steps from this number on with the given calls."""
    timeline, known = conversation.timeline, conversation.calls
    calls = with_writers(known[max(0, number - 1 - WRITER_DISTANCE) : number - 1], calls)
    # A step that turns out to have written a summary, or no longer does, has to be analysed again too.
    writers = filter(None, map(timeline.step_named, writer_names([*known[number - 1 :], *calls])))
    first = min([number, *(writer.number for writer in writers)])
    calls = [*known[first - 1 : number - 1], *calls]

    removed = _change_from(conversation, first)
    _cut_back(conversation, first)
    names = writer_names(calls)
    for linked in calls:
        _add_step(conversation, linked, wrote_summary=linked.call.name in names)
    conversation.totals += totals_of(timeline.steps[first - 1 :], conversation.compactions, conversation.causes)
    added = _change_from(conversation, first)
    return Change(
        first,
        min(removed.first_compaction_step, added.first_compaction_step),
        min(removed.first_payoff_step, added.first_payoff_step),
        removed.retried_steps | added.retried_steps,
        removed.clearing_steps | added.clearing_steps,
        min(removed.first_carried_position, added.first_carried_position),
    )


def _add_step(conversation: AnalysedConversation, linked: LinkedCall, *, wrote_summary: bool) -> None:
    timeline, compactions, call = conversation.timeline, conversation.compactions, linked.call
    parents = {kind: parent for kind, name in linked.links.items() if (parent := timeline.step_named(name))}

    # Place the messages on the timeline, and price the call.
    request = placement.place_request(timeline, call, parents, tracking.step_to_compare_with(compactions, parents))
    request = request._replace(sent=tracking.with_right_block(compactions, request.sent, placement.source_of(parents)))
    summarises = wrote_summary or is_declared_summary(call)
    step = placement.place_reply(
        timeline, call, parents, request, conversation.preferences.prices, summarises=summarises
    )

    tracking.track_compactions(compactions, step)
    if not conversation.preferences.only_history:
        conversation.payoffs.add(step, compactions)
        conversation.causes.add(step, compactions)
        conversation.clearings.add(step, conversation.causes, timeline)
        conversation.context.add(step, conversation.causes)
    conversation.overviews.append(conversation.overview.after(step))
    conversation.calls.append(linked)


def _cut_back(conversation: AnalysedConversation, number: int) -> None:
    conversation.totals -= totals_of(conversation.steps[number - 1 :], conversation.compactions, conversation.causes)
    del conversation.calls[number - 1 :], conversation.overviews[number - 1 :]
    for results in (
        conversation.context,
        conversation.clearings,
        conversation.causes,
        conversation.payoffs,
        conversation.compactions,
        conversation.timeline,
    ):
        results.cut_back(number)


def _change_from(conversation: AnalysedConversation, number: int) -> Change:
    """Returns how far back the results reach that depend on the steps from this number on."""
    compactions, branches = conversation.compactions, conversation.timeline.branches

    def first_step(found: Sequence[AnalysedCompaction | None]) -> int:
        return min([number, *(compaction.step.number for compaction in found if compaction)])

    # Whether a request that lacks its summary is a mistake depends on whether anything continues it.
    continued = map(compactions.expected_by, branches.continuations.keys_from(number))
    retried = [*branches.retries.keys_from(number), *compactions.made_up_for.keys_from(number)]
    return Change(
        number,
        first_step([*compactions.followed_from(number), *continued]),
        first_step(conversation.payoffs.changed_by_steps_from(number)),
        frozenset(step.number for step in retried),
        frozenset(step.number for step in conversation.clearings.changed_by_steps_from(number)),
        conversation.context.first_position_sent_from(number),
    )
