"""Prepares "What happened next": the summary's next step, the agent's first actions and the user's first words."""

from dataclasses import dataclass
from typing import NamedTuple

from compactview.analysis.actions.aftermath import Outcome, actions_in
from compactview.analysis.summaries.next_steps import next_step
from compactview.history.text import one_line, short_path
from compactview.store.models import Compaction, Entry
from compactview.web.display import tools
from compactview.web.display.markup import markdown
from compactview.web.display.messages import FOLD_PROSE, DisplayedMessage, load_for_display

MESSAGES_READ = 40
ACTIONS_SHOWN = 6


class Action(NamedTuple):
    entry: Entry
    tool: str
    subject: str
    outcome: Outcome


@dataclass
class Aftermath:
    # As HTML. Empty if the summary names none.
    next_step: str
    first_reply: DisplayedMessage | None
    actions: list[Action]
    # The first message from a person, if one came before the next summary.
    reaction: DisplayedMessage | None

    def __bool__(self) -> bool:
        return bool(self.next_step or self.first_reply or self.reaction)

    @property
    def user_spoke_first(self) -> bool:
        if self.reaction is None or self.first_reply is None:
            return False
        return self.reaction.entry.position < self.first_reply.entry.position

    @property
    def rejected(self) -> list[tools.ToolCall]:
        """The tool calls that the user's first message refused."""
        if self.reaction is None:
            return []
        refused = self.reaction.message.rejected_calls
        return [tools.describe(call) for id_, call in self.reaction.calls.items() if id_ in refused]


def aftermath(compaction: Compaction, summary: str) -> Aftermath:
    """Return what followed the compaction. Only a few messages are loaded, however long the conversation goes on."""
    step = next_step(summary)[:FOLD_PROSE]
    entries, spoken = _following_entries(compaction)
    by_position = load_for_display(compaction.conversation, [*entries, *spoken])
    replies = (entry.position for entry in entries if entry.voice == "assistant")
    start = next(replies, None)
    from_first_reply = [entry.position for entry in entries if start is not None and entry.position >= start]
    actions = []
    for action in actions_in((position, by_position[position].message) for position in from_first_reply):
        call = tools.describe(action.call)
        subject = short_path(call.subject) or one_line(call.details[:2000], 160)
        actions.append(Action(by_position[action.position].entry, call.name, subject, action.outcome))
    return Aftermath(
        markdown(step) if step else "",
        None if start is None else by_position[start],
        actions[:ACTIONS_SHOWN],
        by_position[spoken[0].position] if spoken else None,
    )


def _following_entries(compaction: Compaction) -> tuple[list[Entry], list[Entry]]:
    """Return the first messages after the compaction, and the first from a person. Both stop at the next summary."""
    if (start := _first_position_after(compaction)) is None:
        return [], []
    later = compaction.conversation.entry_set.filter(agent=compaction.call.agent, position__gte=start, revises=None)
    later = later.order_by("position")
    if next_summary := later.filter(voice="summary").first():
        later = later.filter(position__lt=next_summary.position)
    # In a subagent's thread, the user's turns are written by a model.
    spoken = [] if compaction.call.agent else list(later.filter(voice="human")[:1])
    return list(later[:MESSAGES_READ]), spoken


def _first_position_after(compaction: Compaction) -> int | None:
    if compaction.outcome != "ok" or compaction.kind == "threshold":
        return compaction.position + bool(compaction.block)
    # Turns that were taken while the summary was being written did not follow from it.
    old = {*compaction.before, *compaction.kept}
    sent = [*(compaction.after or ()), *(compaction.next_call.reply if compaction.next_call else ())]
    new = [position for position in sent if position > (compaction.block or 0) and position not in old]
    summaries = compaction.conversation.entry_set.filter(voice="summary", position__gte=compaction.block or 0)
    copies = set(summaries.values_list("position", flat=True)) if compaction.block else set()
    first: int | None = min(set(new) - copies, default=None)
    if first:
        return first
    # A transcript may end with the user's words, before any further call.
    return compaction.block + 1 if compaction.block and compaction.kind == "client" else None
