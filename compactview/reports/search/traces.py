"""Traces a phrase through a conversation: where it was said, and what each compaction did with it."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from compactview.analysis.text.sentences import closest_sentence
from compactview.analysis.timeline.positions import NOWHERE, Positions
from compactview.history.phrases import normalised
from compactview.history.text import one_line
from compactview.history.values import Json
from compactview.reports.conversations import visibility
from compactview.reports.conversations.originals import system_prompts
from compactview.reports.conversations.visibility import VisibleContext
from compactview.reports.search.hits import Match, Place, Query, entries_in, matches_in, messages_of, search
from compactview.reports.selection import Selection
from compactview.store.database import bulk
from compactview.store.models import Call, Compaction, Conversation, Entry

Verdict = Literal[
    "in-context",
    "in-summary",
    "dropped",
    "reintroduced",
    "summary-only",
    "unread",
    "never-said",
    "purged",
    "not-logged",
]
# What one compaction did with the phrase. "kept": an original message stayed. "summarised": the summary holds it.
# "dropped": neither. "introduced": the summary holds it, though no earlier message did. "absent": it was in the context
# neither before nor after.
Fate = Literal["kept", "summarised", "dropped", "introduced", "absent"]

VERDICT_NAMES: dict[Verdict, str] = {
    "in-context": "In context",
    "in-summary": "Only in the summary",
    "dropped": "Dropped",
    "reintroduced": "Dropped, then back",
    "summary-only": "In a summary, without a source",
    "unread": "Not read by the model",
    "never-said": "Not said in these words",
    "purged": "Unknown, since text was purged",
    "not-logged": "Unknown, since a summary was not logged in full",
}
# A trace links to this many of the mentions between two compactions, and shows this many compactions.
LINKED_MENTIONS = 3
SHOWN_COMPACTIONS = 6
_BATCH = 50


@dataclass
class Mentions:
    """The original messages that hold the phrase, between two compactions."""

    positions: list[int]
    # The entries at the `linked` positions.
    entries: list[Entry] = field(default_factory=list)

    @property
    def linked(self) -> list[int]:
        """The positions that the page links to: the first few and the latest."""
        return sorted({*self.positions[: LINKED_MENTIONS - 1], *self.positions[-1:]})

    @property
    def unlinked(self) -> int:
        return len(self.positions) - len(self.entries)


@dataclass
class Stage:
    """One compaction in a trace."""

    compaction: Compaction
    fate: Fate
    # The mentions between this compaction and the next one shown.
    then: Mentions = field(default_factory=lambda: Mentions([]))
    # How many compactions just before it are left out of a long trace.
    skipped: int = 0
    summary: Entry | None = None
    # If the phrase was dropped, the summary's sentence that shares most words with it and may be a paraphrase.
    closest: str | None = None


@dataclass
class Trace:
    """The history of a phrase in one conversation. `said` holds its mentions before the first stage."""

    conversation: Conversation
    # The call that the verdict is for. None if no ordinary call was recorded.
    call: Call | None
    verdict: Verdict
    said: Mentions
    stages: list[Stage] = field(default_factory=list)
    # The latest stage that dropped it, for `dropped` and `reintroduced`. None if the client took it out by itself.
    drop: Stage | None = None
    # How many messages hold it that came after `call`.
    later: int = 0
    in_system_prompt: bool = False
    seen_in_messages: bool = False

    @property
    def compaction(self) -> Compaction | None:
        return self.drop.compaction if self.drop else None

    @property
    def verdict_name(self) -> str:
        return VERDICT_NAMES[self.verdict]

    @property
    def is_seen(self) -> bool:
        return self.in_system_prompt or self.seen_in_messages

    @property
    def mentions(self) -> list[Mentions]:
        return [self.said, *(stage.then for stage in self.stages)]

    @property
    def original(self) -> Entry | None:
        """The entry in which the phrase was first said."""
        return next((entry for some in self.mentions for entry in some.entries), None)

    def as_json(self) -> Json:
        return {
            "id": self.conversation.id,
            "verdict": self.verdict,
            "compaction": self.compaction and self.compaction.id,
            "call": self.call and self.call.id,
            "agent": self.call and (self.call.agent or None),
            "original": self.original and self.original.get_absolute_url(),
            "closest_sentence": self.drop and self.drop.closest,
            "in_system_prompt": self.in_system_prompt,
        }


def trace(selection: Selection, phrase: str) -> Iterator[Trace]:
    """Yield a trace for each conversation that holds the phrase, as of the conversation's last call."""
    results = search(selection, Query(phrase))
    for ids in bulk.chunks(results.conversations, _BATCH):
        yield from traces(results.query, matches_in(results.query, ids))


def trace_at(selection: Selection, phrase: str, call_id: str) -> Trace | None:
    """Trace the phrase as of one call. Returns None if the selection has no such call."""
    query = Query(phrase)
    call = Call.objects.filter(conversation__in=selection.with_text().conversations(), pk=call_id).first()
    if call is None:
        return None
    return next(iter(traces(query, matches_in(query, [call.conversation_id]), call)), None)


def traces(
    query: Query, matches: Sequence[Match], at: Call | None = None, known: visibility.FinalContexts | None = None
) -> list[Trace]:
    """Trace each match as of its conversation's last call.

    With `at`, there must be one match, traced as of that call.
    """
    ids = [match.conversation_id for match in matches]
    conversations = Conversation.objects.select_related("project").in_bulk(ids)
    subagent_entries = Entry.objects.filter(conversation__in=ids).exclude(agent="")
    agents = {
        (id_, position): agent
        for id_, position, agent in subagent_entries.values_list("conversation_id", "position", "agent")
    }
    agent_keys = {}
    for id_, holders, _ in matches:
        names = [agents.get((id_, position), "") for position in sorted(holders)]
        # A phrase that only subagents saw is traced through the first of them.
        default_agent = names[0] if names and all(names) else ""
        agent = at.agent if at else default_agent
        agent_keys[id_, agent] = {
            position: voice for position, voice in holders.items() if agents.get((id_, position), "") == agent
        }
    contexts = visibility.at_calls([at]) if at else (known or visibility.FinalContexts()).of(agent_keys)
    prompts = system_prompts([seen.call for seen in contexts.values()])
    found = []
    for key, holders in agent_keys.items():
        if conversation := conversations.get(key[0]):
            seen = contexts.get(key)
            in_prompt = seen is not None and query.phrase in normalised(prompts.get(seen.call.id, ""))
            found.append(traced := _build_trace(conversation, holders, seen, in_system_prompt=in_prompt))
            # A recording may end on a summary, before any call has read it.
            if at is None and traced.verdict == "unread" and holders[min(holders)] == "summary":
                traced.verdict = "summary-only"
            # The other verdicts claim that some message lacks the phrase, which is unknown if text is unavailable.
            if conversation.purged and traced.verdict not in ("in-context", "unread"):
                traced.verdict, traced.drop, traced.stages = "purged", None, []
    _attach_evidence(query, found)
    return found


def _build_trace(
    conversation: Conversation, voices: dict[int, str], seen: VisibleContext | None, *, in_system_prompt: bool
) -> Trace:
    """Decide the verdict and stages. `voices` maps the position of each message that holds the phrase to its voice."""
    holders = sorted(position for position in voices if seen and position <= seen.last_position)
    originals = [position for position in holders if voices[position] != "summary"]
    call = seen.call if seen else None
    found = Trace(conversation, call, "never-said", Mentions(originals), later=len(voices) - len(holders))
    visible = [position for position in _within(holders, seen.context) if seen.sees(position)] if seen else []
    found.in_system_prompt, found.seen_in_messages = in_system_prompt, bool(visible)
    stages = list(_stages(holders, voices, seen.compactions)) if seen and holders else []
    drop = next((stage for stage in reversed(stages) if stage.fate == "dropped"), None)
    unsourced = bool(holders) and voices[holders[0]] == "summary"
    if in_system_prompt:
        found.verdict = "in-context"
    elif not holders:
        found.verdict = "unread" if voices else "never-said"
    elif not visible:
        # If it came back after the last drop, no compaction is to blame for its going again.
        relevant = [stage for stage in stages if stage.fate != "absent"]
        found.verdict, found.drop = "dropped", drop if relevant and relevant[-1] is drop else None
    elif drop:
        found.verdict, found.drop = "reintroduced", drop
    elif unsourced and any(voices[position] == "summary" for position in visible):
        found.verdict = "summary-only"
    else:
        found.verdict = "in-summary" if all(voices[position] == "summary" for position in visible) else "in-context"
    found.stages = _abridged(stages, drop)
    for stage in reversed(found.stages):
        split = bisect_left(originals, stage.compaction.position)
        stage.then.positions, originals[split:] = originals[split:], []
    return found


def _stages(holders: list[int], voices: dict[int, str], compactions: Sequence[Compaction]) -> Iterator[Stage]:
    """Yield what each compaction did with the phrase, starting with the first that involved it."""
    cleared: set[int] = set()
    begun = False
    for compaction in compactions:
        held_before = set(_within(holders, compaction.before)) - cleared
        summary = Positions.of([compaction.block]) if compaction.block and compaction.swapped else NOWHERE
        if compaction.kind == "context-edit":
            cleared |= (taken := set(_within(holders, compaction.replaced)))
            if not taken:
                continue
        held_after = set(_within(holders, compaction.after or NOWHERE, compaction.uncertain, summary)) - cleared
        in_summary = any(voices[position] == "summary" for position in held_after)
        fate: Fate
        if not held_before:
            fate = "introduced" if in_summary else "absent"
        else:
            fate = "summarised" if in_summary else "kept" if held_after else "dropped"
        if begun := begun or fate != "absent":
            yield Stage(compaction, fate)


def _within(holders: list[int], *some: Positions) -> list[int]:
    """Return the positions of the sorted list `holders` that lie in any of the given sets."""
    runs = (run for positions in some for run in positions.runs)
    return [
        position
        for start, stop in runs
        for position in holders[bisect_left(holders, start) : bisect_left(holders, stop)]
    ]


def _abridged(stages: list[Stage], drop: Stage | None) -> list[Stage]:
    """Choose the stages to show of a long trace.

    The first, the last and the deciding drop are always shown. Then come those that changed the fate, latest first.
    """

    def importance(index: int) -> tuple[bool, bool, int]:
        return (
            stages[index] is drop or index in (0, len(stages) - 1),
            stages[index].fate != stages[index - 1].fate,
            index,
        )

    shown = sorted(sorted(range(len(stages)), key=importance)[-SHOWN_COMPACTIONS:])
    for previous, index in zip([-1, *shown], shown, strict=False):
        stages[index].skipped = index - previous - 1
    return [stages[index] for index in shown]


def _attach_evidence(query: Query, found: Sequence[Trace]) -> None:
    """Load the entries and summaries that the traces link to, for all traces at once."""
    mentions = [(each.conversation.id, some) for each in found for some in each.mentions]
    stages: dict[Place, Stage] = {
        (each.conversation.id, stage.compaction.block): stage
        for each in found
        for stage in each.stages
        if stage.compaction.block
    }
    entries = entries_in([*stages, *((id_, position) for id_, some in mentions for position in some.linked)])
    for id_, some in mentions:
        some.entries = [entries[id_, position] for position in some.linked if (id_, position) in entries]
    for place, stage in stages.items():
        stage.summary = entries.get(place)
    dropping = {place: stage.summary for place, stage in stages.items() if stage.summary and stage.fate == "dropped"}
    summaries = messages_of(dropping)
    shortened = {id_ for (id_, _), message in summaries.items() if message.is_shortened}
    for each in found:
        if each.conversation.id in shortened and each.verdict != "in-context":
            each.verdict, each.drop, each.stages = "not-logged", None, []
    for place, message in summaries.items():
        sentence = closest_sentence(query.text, message.text)
        stages[place].closest = sentence and one_line(sentence, 400)
