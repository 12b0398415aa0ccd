"""The main agent of a conversation and its subagents, each with its own calls and cost."""

from typing import NamedTuple

from django.db.models import Count, Max, Min, Q, Sum

from compactview.history.text import one_line
from compactview.reports.conversations.originals import entries_at
from compactview.store.archive.loading import Loader
from compactview.store.models import Conversation

MAX_AGENTS = 200


class Agent(NamedTuple):
    name: str
    task: str
    calls: int
    cost: int | None
    is_lower_bound: bool
    # The id of the call whose reply started it, if the log shows that.
    started_by: str


def agents_of(conversation: Conversation) -> list[Agent]:
    """Return the conversation's agents. The main agent, whose name is empty, comes first."""
    sums = conversation.call_set.values_list("agent").annotate(
        calls=Count("pk", filter=Q(is_recorded=True)),
        total=Sum("cost"),
        uncertain_costs=Count("pk", filter=Q(is_recorded=True) & (Q(lower_bound=True) | Q(cost=None))),
        replies=Count("pk", filter=Q(summarises=False)),
        starter=Max("started_by_call"),
        first=Min("step"),
    )
    rows = sorted(sums.order_by("first")[:MAX_AGENTS], key=lambda row: bool(row[0]))
    tasks = _tasks(conversation) if any(row[0] for row in rows) else {}
    agents = []
    for name, calls, cost, uncertain_costs, replies, starter, _ in rows:
        if not name:
            task = "Main agent"
        elif replies:
            task = tasks.get(name, name)
        else:
            task = "Summary call"
        agents.append(Agent(name, task, calls, cost, bool(uncertain_costs), starter))
    return agents


def _tasks(conversation: Conversation) -> dict[str, str]:
    """Map each subagent's name to the start of its first message, which states its task."""
    firsts = conversation.entry_set.exclude(agent="").values_list("agent").annotate(first=Min("position"))
    entries = entries_at(conversation, (first for _, first in firsts.order_by("first")[:MAX_AGENTS])).values()
    messages = Loader(conversation.project).messages(entries)
    return {e.agent: one_line(message.text, 120) or e.agent for e, message in zip(entries, messages, strict=True)}
