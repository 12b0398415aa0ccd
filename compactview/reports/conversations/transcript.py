"""Arranges an agent's messages as the rows of a transcript, without loading any text.

What people said and what the agent answered get a row each. The tool calls and notices between them share one.
"""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from django.db.models import Q

from compactview.reports.conversations.agents import Agent
from compactview.store.models import Call, Compaction, Conversation

# A run ends at the first reply after this many messages, so that opening one is quick.
LONGEST_RUN = 60

Kind = Literal["turn", "message", "run", "compaction", "branch", "failure", "subagent"]


@dataclass(slots=True)
class Row:
    # A turn is a person's message. The kinds after "run" hold no message, and stand before the position `first`.
    kind: Kind
    first: int
    last: int = 0
    subject: Compaction | Call | Agent | None = None

    def holds(self, position: int) -> bool:
        return self.first <= position <= self.last


def rows_of(conversation: Conversation, agent: str, agents: Sequence[Agent]) -> list[Row]:
    own = conversation.entry_set.filter(agent=agent).order_by("position")
    entries = list(own.values_list("position", "voice", "revises", "call"))
    # A client can send what a person typed in one message with a tool's result.
    typed = set(conversation.searchablestatement_set.values_list("position", flat=True))
    dividers = deque(sorted(_dividers(conversation, agent, agents, entries), key=lambda row: row.first))
    rows: list[Row] = []
    length = 0
    for (position, voice, _, _), kind in zip(entries, _kinds(entries, typed), strict=True):
        while dividers and dividers[0].first <= position:
            rows.append(dividers.popleft())
        if rows and rows[-1].kind == kind == "run" and (length < LONGEST_RUN or voice != "assistant"):
            rows[-1].last, length = position, length + 1
        else:
            rows.append(Row(kind, position, position))
            length = 1
    return [*rows, *dividers]


# A message's position, its voice, the position of the message that it revises, and the id of its call.
_Entry = tuple[int, str, int | None, str]


def _kinds(entries: Sequence[_Entry], typed: set[int]) -> list[Kind]:
    """A reply is an answer unless a tool's result follows it, so the messages are read from the last to the first."""
    kinds: list[Kind] = []
    is_before_result = False
    for position, voice, revises, _ in reversed(entries):
        if revises or voice == "notice":
            kinds.append("run")
            continue
        if voice == "human" or (voice == "tool" and position in typed):
            kinds.append("turn")
        else:
            kinds.append("run" if voice == "tool" or (voice == "assistant" and is_before_result) else "message")
        is_before_result = voice == "tool"
    return kinds[::-1]


def _dividers(
    conversation: Conversation, agent: str, agents: Sequence[Agent], entries: Sequence[_Entry]
) -> Iterator[Row]:
    starters = {each.started_by for each in agents}
    notable = Q(branches=True) | Q(pk__in=starters) | (~Q(error="") & Q(summarises=False))
    firsts = {call: position for position, _, _, call in reversed(entries)}
    spoken = [position for position, voice, _, _ in entries if voice not in ("tool", "notice")]
    for call in conversation.call_set.filter(notable, agent=agent).order_by("step"):
        end = max((stop - 1 for _, stop in (*call.sent.runs, *call.reply.runs)), default=firsts.get(call.id, 0))
        if call.branches and call.id in firsts:
            yield Row("branch", firsts[call.id], subject=call)
        if call.error and not call.summarises:
            yield Row("failure", end + 1, subject=call)
        # A subagent follows the result that it returned, which stays beside the tool call.
        following = bisect_right(spoken, end)
        place = spoken[following] if following < len(spoken) else conversation.message_count + 1
        yield from (Row("subagent", place, subject=each) for each in agents if each.started_by == call.id)
    for attempt in conversation.compaction_set.filter(call__agent=agent).defer("files").order_by("number"):
        yield Row("compaction", attempt.position, subject=attempt)
