"""Works out which messages the model could see at a call, and which compaction removed each of the others."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from django.db.models import F, OuterRef, Q, Subquery

from compactview.analysis.timeline.positions import Positions
from compactview.store.models import Call, Compaction, Conversation

# A conversation's id, and the name of one of its agents. The main agent's is empty.
AgentKey = tuple[str, str]


@dataclass(frozen=True)
class VisibleContext:
    """What the model could see at one call."""

    call: Call
    # The positions of the call's context and reply. This includes tool results that were cleared.
    context: Positions
    # The compactions that led to this context, oldest first. Those on another branch of the conversation are left out,
    # and so are those whose summary the client has not used yet.
    compactions: list[Compaction]

    def sees(self, position: int) -> bool:
        return position in self.context and position not in self.call.cleared

    @property
    def last_position(self) -> int:
        """The position of the newest message in the context."""
        return max((stop - 1 for _, stop in self.context.runs), default=0)

    def removed_by(self, position: int) -> Compaction | None:
        return (
            None
            if self.sees(position)
            else next((each for each in self.compactions if position in each.replaced), None)
        )


class FinalContexts:
    """Looks up what each agent could see at its last call. Results are cached for a page's hits and traces to share."""

    def __init__(self) -> None:
        self._known: dict[AgentKey, VisibleContext | None] = {}

    def of(self, agent_keys: Collection[AgentKey]) -> dict[AgentKey, VisibleContext]:
        if new := set(agent_keys) - self._known.keys():
            found = _at_last_calls(new)
            self._known |= {key: found.get(key) for key in new}
        return {key: seen for key in agent_keys if (seen := self._known[key])}


def _at_last_calls(agent_keys: Collection[AgentKey]) -> dict[AgentKey, VisibleContext]:
    """Return the context at each agent's last successful call that was not a request for a summary."""
    ordinary = Call.objects.filter(error="", summarises=False, is_recorded=True).exclude(
        seen=Positions(), reply=Positions()
    )
    latest = ordinary.filter(conversation=OuterRef("pk")).order_by("-step").values("pk")
    by_agent = defaultdict(list)
    for conversation, agent in agent_keys:
        by_agent[agent].append(conversation)
    final_contexts = any_of(
        Q(pk__in=Conversation.objects.filter(pk__in=ids).values(end=Subquery(latest.filter(agent=agent)[:1])))
        for agent, ids in by_agent.items()
    )
    return at_calls(list(Call.objects.filter(final_contexts)))


def at_calls(calls: Sequence[Call]) -> dict[AgentKey, VisibleContext]:
    """Return the context at each of these calls. No two of them may belong to the same agent of a conversation."""
    done = Compaction.objects.filter(conversation__in={call.conversation_id for call in calls}, outcome="ok")
    listed = done.annotate(agent=F("call__agent"), step=F("call__step"), read_at=F("next_call__step"))
    in_effect: dict[AgentKey, list[Compaction]] = defaultdict(list)
    steps = {(call.conversation_id, call.agent): call.step for call in calls}
    for found in listed.defer("files", "instructions").order_by("number"):
        first_step = found.step if found.kind == "threshold" and found.swapped else found.read_at
        if first_step is not None and first_step <= steps.get((found.conversation_id, found.agent), 0):
            in_effect[found.conversation_id, found.agent].append(found)
    return {key: _visible_context(call, in_effect[key]) for key, call in zip(steps, calls, strict=True)}


def any_of(conditions: Iterable[Q]) -> Q:
    """Join conditions with OR. Unlike an empty `Q`, the result matches nothing if there are none."""
    return Q(Q(pk__in=[]), *conditions, _connector=Q.OR)


def _visible_context(call: Call, compactions: list[Compaction]) -> VisibleContext:
    """Build the call's context, keeping only those of `compactions` that it descends from."""
    context = call.seen.plus(call.reply)
    for found in compactions:
        # A threshold compaction takes effect inside the reply, unless the reply pauses at the block.
        if found.block is not None and found.block in call.reply:
            if found.block == call.reply.last:
                compactions = [other for other in compactions if other is not found]
            else:
                context = call.reply.starting_at(found.block)
    ancestors, later = [], context
    for found in reversed(compactions):
        if _leads_to(found, later):
            ancestors.append(found)
            later = found.before
    return VisibleContext(call, context, ancestors[::-1])


def _leads_to(compaction: Compaction, context: Positions) -> bool:
    """Return whether `context` results from the compaction, rather than lying on another branch."""
    if compaction.kind == "context-edit":
        return bool(context.within(compaction.replaced))
    if compaction.block is not None and compaction.block in context:
        return True
    if context.within(compaction.replaced):
        return False
    oldest = min((start for start, _ in context.runs), default=0)
    return oldest >= compaction.position or oldest in (compaction.after or ())
