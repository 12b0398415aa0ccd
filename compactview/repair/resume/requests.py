"""Builds the request that resumes a conversation: the newest summary, the tail, restored items and a new message."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

from compactview.analysis.findings.definitions import RuleFinding
from compactview.analysis.review import Review
from compactview.analysis.rules import RULES
from compactview.analysis.statements.compactions import statements_of
from compactview.analysis.timeline.steps import Step, TimelineEntry
from compactview.analysis.timeline.timeline import Timeline
from compactview.history.content import full_text
from compactview.history.messages import BLOCK_FIELDS, NOT_LOGGED, Message
from compactview.history.text import counted, one_line
from compactview.history.values import Json, canonical
from compactview.repair.hook import text as record
from compactview.repair.resume import turns
from compactview.repair.resume.last_call import (
    CannotResume,
    last_step,
    preamble_step,
    require_complete_history,
    step_with_history,
)
from compactview.repair.resume.lost_items import LostItem, lost_items
from compactview.repair.resume.parameters import betas_for, parameters_of, parameters_step
from compactview.repair.resume.swaps import swap_at

# The API refuses a request that ends with an assistant message, so this is sent if the user writes nothing.
DEFAULT_MESSAGE = "Continue."


class NextRequest(NamedTuple):
    body: Json
    betas: list[str]


class Resumption:
    """The state of a conversation after a step, by default its last. Raises CannotResume.

    `summary` and `tail` are the history to send, `lost` is what can be restored, and `notes` tell the user how the
    request differs from what the client sent.
    """

    def __init__(self, review: Review, after: Step | None = None) -> None:
        conversation, findings = review.conversation, review.findings()
        self.last = after or last_step(conversation)
        step = step_with_history(conversation, self.last)
        require_complete_history(step)
        swap = swap_at(step, self.last, conversation.compactions, findings)
        self.summary, self.tail, self.notes = swap.summary, swap.tail, swap.notes
        self.timeline = conversation.timeline
        self.compaction = swap.compactions[-1] if swap.compactions else None
        self.lost = lost_items(swap, conversation.timeline)
        self._parameters_step = parameters_step(step)
        self._require_content()
        signed = bool(self.summary and self.summary.is_signed)
        self.parameters, remarks = parameters_of(self._parameters_step, signed=signed)
        self._turns = self._history(step, conversation.timeline)
        self.notes += remarks
        self._add_warnings(step, findings)
        if after is None and any(not later.call.agent for later in conversation.steps[self.last.number :]):
            self.notes.append("Later calls have another system prompt, so they count as side calls and are left out.")

    @property
    def awaits_reply(self) -> bool:
        """Whether the history ends on a turn that the model has not answered, and so needs no new message."""
        asked = [entry for entry in self.tail if entry.message.voice in ("human", "tool", "assistant")][-1:]
        spoken = [turn for turn in self._turns if turn.get("role") != "system"][-1:]
        answered = all(entry.message.role == "assistant" and not entry.message.tool_calls for entry in asked)
        return not answered and [turn.get("role") for turn in spoken] == ["user"]

    @property
    def restated(self) -> frozenset[str]:
        """The ids of the items that are restored by default, which are the system messages."""
        return frozenset(lost.id for lost in self.lost if lost.kind == "system-message")

    @cached_property
    def user_words(self) -> str:
        """The hook's record of what the user said before the summary. Empty if the history holds one already."""
        added = (entry.message for entry in self.tail if entry.message.voice not in ("assistant", "tool"))
        if self.compaction is None or any(record.OPENING_TAG in full_text(message) for message in added):
            return ""
        return record.write(statements_of(self.compaction))

    def request(
        self, message: str = "", restore: Collection[str] | None = None, *, user_words: bool = False
    ) -> NextRequest:
        """Build the request, ending with `message`. `restore` holds the ids of the lost items to put back."""
        chosen = [lost for lost in self.lost if lost.id in (self.restated if restore is None else restore)]
        content = [turns.text(self.user_words)] if user_words and self.user_words else []
        content += _restored_blocks(chosen)
        if message.strip() or not self.awaits_reply:
            content.append(turns.text(message if message.strip() else DEFAULT_MESSAGE))
        new = [{"role": "user", "content": content}] if content else []
        restated = [lost.body for lost in chosen if lost.kind == "system-message"]
        body = self.parameters | {"messages": turns.with_system_messages_placed([*self._turns, *new, *restated])}
        return NextRequest(body, betas_for(body, self._parameters_step.call))

    @property
    def _block(self) -> Json | None:
        """The block as the API gave it or, if that was not recorded, the client's copy without extra fields."""
        block = self.summary.message.block if self.summary else None
        if block is None or (self.summary and self.summary.is_reply):
            return block
        return {name: value for name, value in block.items() if name in ("type", *BLOCK_FIELDS)}

    def _require_content(self) -> None:
        preamble = preamble_step(self._parameters_step).call.preamble
        messages = [entry.message for entry in (self.summary, *self.tail) if entry] + ([preamble] if preamble else [])
        if any(message.is_missing for message in messages):
            raise CannotResume("Some of this conversation's content has been purged from the archive.")
        if any(NOT_LOGGED in canonical(message.body) for message in messages):
            raise CannotResume("The gateway did not log all of this conversation's content.")
        if not self.summary and not self.tail:
            raise CannotResume("The last request holds no messages to go on from.")

    def _history(self, step: Step, timeline: Timeline) -> list[Json]:
        """Return the summary and the tail as messages that the API accepts, and add a note for each change."""
        as_sent = _messages_as_sent(step)
        messages = [self._as_sent(entry, step, as_sent) for entry in (self.summary, *self.tail) if entry]
        history, missing = turns.paired(turns.without(turns.bodies(messages)))
        if missing:
            self.notes.append(f"{counted(missing, 'tool call')} had no result, and got an error result that says so.")
        # The API accepts a thinking block only if everything before it is unchanged.
        ending = step.ending
        newest = timeline.last_summary(ending)
        seen = timeline.at(ending.starting_at(newest.position) if newest else ending)
        recorded = turns.bodies(as_sent.get(entry.position, entry.message) for entry in seen)
        unchanged = turns.with_system_messages_placed(history)[: len(recorded)] == recorded
        if unchanged and step.accepted and not step.call.reconstructed and step is self._parameters_step:
            return history
        without_thinking = turns.without(history, turns.THINKING)
        if without_thinking != history:
            self.notes.append("Thinking blocks are left out: the API accepts them only after an unchanged history.")
        return without_thinking

    def _as_sent(self, entry: TimelineEntry, step: Step, as_sent: dict[int, Message]) -> Message:
        """Return a message of the history in the form in which the new request sends it."""
        if entry is self.summary and (block := self._block):
            role = "user" if entry.message.role == "user" else "assistant"
            return Message({"role": role, "content": [block]}, entry.message.key, part=entry.message.part)
        message = as_sent.get(entry.position, entry.message)
        return (
            turns.from_transcript(message, cleared=entry.position in step.cleared)
            if step.call.reconstructed
            else message
        )

    def _add_warnings(self, step: Step, findings: Sequence[RuleFinding]) -> None:
        """Add a note for each reason why the API might refuse the new request."""
        error = step.call.error
        mistakes = {finding.code for finding in findings if finding.step is self.last and finding.severity == "error"}
        if warnings := [
            rule.resume_warning for code, rule in RULES.items() if code in mistakes and rule.resume_warning
        ]:
            self.notes += warnings
        elif error and error.is_refusal and not mistakes and not step.summarises:
            said = one_line(error.message or error.code, 300)
            self.notes.append(f"The API refused the last request, and may refuse this one too: “{said}”")
        if self._parameters_step.call.is_abridged and not self._parameters_step.call.system:
            self.notes.append("The gateway logged no system prompt. Add it if the client sends one.")
        if self._parameters_step.call.betas is None and self._parameters_step.call.exchange is not None:
            self.notes.append("The client's beta flags were not recorded. Add any that its tools need.")


def _messages_as_sent(step: Step) -> dict[int, Message]:
    """Map positions to the messages exactly as this request wrote them.

    The timeline holds each message as it was first seen, but clients change details such as `cache_control` later.
    """
    context = step.call.context
    parts = [part for message in context.messages() for part in message.parts] if context else []
    return dict(zip(reversed(step.sent), reversed(parts), strict=False))


def _restored_blocks(chosen: list[LostItem]) -> list[Json]:
    """Return the content blocks that put the chosen attachments and statements into the new user message."""
    content = []
    if attachments := [lost.body for lost in chosen if lost.item is not None]:
        content += [turns.text("Attached again, from earlier in this conversation:"), *attachments]
    in_spoken_order = sorted(chosen, key=lambda lost: lost.entry.origin)
    if said := [f"- {lost.label}" for lost in in_spoken_order if lost.kind == "statement"]:
        content.append(turns.text("\n".join(["What I said earlier in this conversation still applies:", *said])))
    return content
