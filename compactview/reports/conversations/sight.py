"""What the model could see at a call, and which compactions lay behind that."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from django.db.models import F, OuterRef, Q, Subquery

from compactview.analysis.timeline.positions import Positions
from compactview.store.models import Call, Compaction, Conversation

# A conversation's id, and the name of one of its agents. The main agent's is empty.
Thread = tuple[str, str]


@dataclass(frozen=True)
class Sight:
    call: Call
    # Its context and its reply, with the tool results that were cleared.
    context: Positions
    # Oldest first. Those on another branch are left out, and so is a summary that the client has not taken up.
    compactions: list[Compaction]

    def sees(self, position: int) -> bool:
        return position in self.context and position not in self.call.cleared

    @property
    def horizon(self) -> int:
        """Messages after this position came later."""
        return max((stop - 1 for _, stop in self.context.runs), default=0)

    def removed_by(self, position: int) -> Compaction | None:
        return None if self.sees(position) else next((c for c in self.compactions if position in c.replaced), None)


class Ends:
    """What each thread saw at its end. It remembers, since the hits and the traces of a page ask about the same."""

    def __init__(self) -> None:
        self._known: dict[Thread, Sight | None] = {}

    def of(self, threads: Collection[Thread]) -> dict[Thread, Sight]:
        if new := set(threads) - self._known.keys():
            found = _at_the_end(new)
            self._known |= {thread: found.get(thread) for thread in new}
        return {thread: seen for thread in threads if (seen := self._known[thread])}


def _at_the_end(threads: Collection[Thread]) -> dict[Thread, Sight]:
    """At the latest ordinary call of each thread that has one."""
    ordinary = Call.objects.filter(error="", summarises=False, is_recorded=True).exclude(
        seen=Positions(), reply=Positions()
    )
    latest = ordinary.filter(conversation=OuterRef("pk")).order_by("-step").values("pk")
    by_agent = defaultdict(list)
    for conversation, agent in threads:
        by_agent[agent].append(conversation)
    ends = any_of(
        Q(pk__in=Conversation.objects.filter(pk__in=ids).values(end=Subquery(latest.filter(agent=agent)[:1])))
        for agent, ids in by_agent.items()
    )
    return at_calls(list(Call.objects.filter(ends)))


def at_calls(calls: Sequence[Call]) -> dict[Thread, Sight]:
    done = Compaction.objects.filter(conversation__in={call.conversation_id for call in calls}, outcome="ok")
    listed = done.annotate(agent=F("call__agent"), step=F("call__step"), read_at=F("next_call__step"))
    in_effect: dict[Thread, list[Compaction]] = defaultdict(list)
    steps = {(call.conversation_id, call.agent): call.step for call in calls}
    for found in listed.defer("files", "instructions").order_by("number"):
        since = found.step if found.kind == "threshold" and found.swapped else found.read_at
        if since is not None and since <= steps.get((found.conversation_id, found.agent), 0):
            in_effect[found.conversation_id, found.agent].append(found)
    return {thread: _sight(call, in_effect[thread]) for thread, call in zip(steps, calls, strict=True)}


def any_of(conditions: Iterable[Q]) -> Q:
    return Q(Q(pk__in=[]), *conditions, _connector=Q.OR)


def _sight(call: Call, compactions: list[Compaction]) -> Sight:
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
    return Sight(call, context, behind[::-1])


def _leads_to(compaction: Compaction, context: Positions) -> bool:
    if compaction.kind == "context-edit":
        return bool(context.within(compaction.replaced))
    if compaction.block is not None and compaction.block in context:
        return True
    if context.within(compaction.replaced):
        return False
    oldest = min((start for start, _ in context.runs), default=0)
    return oldest >= compaction.position or oldest in (compaction.after or ())
