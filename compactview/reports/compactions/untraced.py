"""Lists the rules, tasks, decisions and values that a stored compaction's summary has no trace of."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from compactview.analysis.rules import lost_instruction
from compactview.analysis.secrets import shorten
from compactview.analysis.statements.extraction import extract
from compactview.analysis.summaries.untraced import Retelling, Untraced
from compactview.analysis.text.words import stems
from compactview.history.content import call_text
from compactview.history.messages import Message
from compactview.history.text import clean, one_line
from compactview.reports.conversations.originals import entries_at, system_prompts
from compactview.store.archive.loading import Loader
from compactview.store.models import Compaction, Entry

# How many messages after the swap are read for what the agent did and needed.
LATER_MESSAGES = 300
_ACTIONS = 3


class Action(NamedTuple):
    entry: Entry
    text: str
    is_tool_call: bool


class Item(NamedTuple):
    kind: str
    wording: str
    entry: Entry
    notes: tuple[str, ...]
    closest: str
    actions: list[Action]


@dataclass
class Listing:
    ranked: list[Untraced]
    retelling: Retelling
    entries: dict[int, Entry]
    actions: list[Action]
    purged: bool = False

    def described(self, some: Iterable[Untraced]) -> list[Item]:
        """Add to each item its message, the closest sentence of the summary, and related actions."""
        return [
            Item(
                found.kind,
                clean(found.wording),
                self.entries[found.position],
                found.notes,
                "" if found.kind == "value" else one_line(self.retelling.closest(found.wording) or "", 300),
                self._related_actions(found.wording) if found.kind == "rule" else [],
            )
            for found in some
        ]

    def _related_actions(self, rule: str) -> list[Action]:
        """Return the first action after the compaction and those most related to the rule, in order."""
        about = stems(rule)
        ranks = [(index > 0, -len(about & stems(action.text)), index) for index, action in enumerate(self.actions)]
        return [self.actions[index] for index in sorted(index for *_, index in sorted(ranks)[:_ACTIONS])]


def untraced(compaction: Compaction, *, hindsight: bool = True) -> Listing:
    """Rank what the summary has no trace of. With `hindsight`, what the agent did afterwards affects the ranking.

    Only the messages around this compaction are loaded, however long the conversation is.
    """
    conversation = compaction.conversation
    # A rule may have survived earlier summaries and been lost by this one. The findings say which rules those are.
    lost = [item for found in compaction.finding_set.filter(code=lost_instruction.RULE.code) for item in found.evidence]
    earlier = [item["position"] for item in lost if item["position"] not in compaction.replaced]
    after = dict.fromkeys([*compaction.kept, *compaction.uncertain, *(compaction.after or ())])
    later = _entries_after(compaction) if hindsight else []
    entries = entries_at(conversation, earlier, compaction.replaced, after, [compaction.block or 0])
    entries |= {entry.position: entry for entry in later}
    messages = dict(zip(entries, Loader(conversation.project).messages(entries.values()), strict=True))
    if any(message.is_missing for message in messages.values()):
        return Listing([], Retelling({}, "", [], ""), entries, [], purged=True)
    wordings = {item["label"] for item in lost}
    retelling = Retelling(
        {
            position: messages[position]
            for position in compaction.replaced
            if position in entries and entries[position].voice != "summary"
        },
        messages[compaction.block].text if compaction.block in messages else "",
        [messages[position] for position in after if position in messages and position != compaction.block],
        "".join(system_prompts([compaction.next_call or compaction.call]).values()),
        inherited=[
            rule
            for position in dict.fromkeys(earlier)
            for rule in extract([(position, messages[position])])
            if clean(rule.text) in wordings
        ],
    )
    actions = [action for entry in later for action in _actions(entry, messages[entry.position])]
    return Listing(retelling.untraced(messages[entry.position] for entry in later), retelling, entries, actions)


def _entries_after(compaction: Compaction) -> list[Entry]:
    """Return the entries from the first reply that was based on this summary, up to the next summary."""
    if compaction.kind == "threshold":
        start = compaction.position + 1
    elif compaction.next_call and compaction.next_call.reply:
        start = next(iter(compaction.next_call.reply))
    else:
        return []
    following = compaction.conversation.entry_set.filter(agent=compaction.call.agent, position__gte=start)
    entries = list(following.order_by("position")[:LATER_MESSAGES])
    return entries[: next((index for index, entry in enumerate(entries) if entry.voice == "summary"), None)]


def _actions(entry: Entry, message: Message) -> Iterator[Action]:
    yield from (Action(entry, shorten(call_text(call), 160), is_tool_call=True) for call in message.tool_calls.values())
    if entry.voice == "assistant" and message.text and not message.tool_calls:
        yield Action(entry, one_line(message.text, 160), is_tool_call=False)
