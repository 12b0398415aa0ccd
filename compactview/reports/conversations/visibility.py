"""What the model could see at a call, and which compactions lay behind that."""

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
    call: Call
    # Its context and its reply, with the tool results that were cleared.
    context: Positions
    # Oldest first. Those on another branch are left out, and so is a summary that the client has not taken up.
    compactions: list[Compaction]

    def sees(self, position: int) -> bool:
        return position in self.context and position not in self.call.cleared

    @property
    def last_position(self) -> int:
        """Messages after this position came later."""
        return max((stop - 1 for _, stop in self.context.runs), default=0)

    def removed_by(self, position: int) -> Compaction | None:
        return None if self.sees(position) else next((c for c in self.compactions if position in c.replaced), None)


class FinalContexts:
    """What each key saw at its end. It remembers, since the hits and the traces of a page ask about the same."""

    def __init__(self) -> None:
        self._known: dict[AgentKey, VisibleContext | None] = {}

    def of(self, agent_keys: Collection[AgentKey]) -> dict[AgentKey, VisibleContext]:
        if new := set(agent_keys) - self._known.keys():
            found = _at_the_end(new)
            self._known |= {key: found.get(key) for key in new}
        return {key: seen for key in agent_keys if (seen := self._known[key])}


def _at_the_end(agent_keys: Collection[AgentKey]) -> dict[AgentKey, VisibleContext]:
    """At the latest ordinary call of each key that has one."""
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
    done = Compaction.objects.filter(conversation__in={call.conversation_id for call in calls}, outcome="ok")
    listed = done.annotate(agent=F("call__agent"), step=F("call__step"), read_at=F("next_call__step"))
    in_effect: dict[AgentKey, list[Compaction]] = defaultdict(list)
    steps = {(call.conversation_id, call.agent): call.step for call in calls}
    for found in listed.defer("files", "instructions").order_by("number"):
        since = found.step if found.kind == "threshold" and found.swapped else found.read_at
        if since is not None and since <= steps.get((found.conversation_id, found.agent), 0):
            in_effect[found.conversation_id, found.agent].append(found)
    return {key: _visible_context(call, in_effect[key]) for key, call in zip(steps, calls, strict=True)}


def any_of(conditions: Iterable[Q]) -> Q:
    return Q(Q(pk__in=[]), *conditions, _connector=Q.OR)


def _visible_context(call: Call, compactions: list[Compaction]) -> VisibleContext:
    context = call.seen.plus(call.reply)
    for found in compactions:
        # A threshold compaction swaps inside the reply. A paused one is not read until the next call.
        if found.block is not None and found.block in call.reply:
            if found.block == call.reply.last:
                compactions = [other for other in compactions if other is not found]
            else:
                context = call.reply.starting_at(found.block)
    behind, later = [], context
    for found in reversed(compactions):
        if _leads_to(found, later):
            behind.append(found)
            later = found.before
    return VisibleContext(call, context, behind[::-1])


def _leads_to(compaction: Compaction, context: Positions) -> bool:
    if compaction.kind == "context-edit":
        return bool(context.within(compaction.replaced))
    if compaction.block is not None and compaction.block in context:
        return True
    if context.within(compaction.replaced):
        return False
    oldest = min((start for start, _ in context.runs), default=0)
    return oldest >= compaction.position or oldest in (compaction.after or ())
