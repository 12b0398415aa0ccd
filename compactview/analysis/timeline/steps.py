"""A step, which is a call in its place in a conversation, and the timeline entries that it added.

Neither changes once it is made. What later calls reveal about a step is looked up in the conversation.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from compactview.analysis.linking.link_keys import LinkKind
from compactview.analysis.timeline.positions import Positions
from compactview.history.calls import Call
from compactview.history.content import Item
from compactview.history.messages import Message
from compactview.history.usage import REPLY_TYPES, Tokens
from compactview.pricing.bills import Bill


@dataclass(frozen=True, slots=True, eq=False)
class TimelineEntry:
    """One message of a conversation, however many requests carried it and however they spelled it."""

    position: int
    message: Message
    # The number of the step that added it.
    step_number: int
    is_reply: bool
    is_summary: bool
    # If the client edited an earlier message to make this one, the first version of that message.
    revises: "TimelineEntry | None"
    # The images, documents and the like that the message holds.
    items: list[Item]

    @property
    def is_signed(self) -> bool:
        return bool(self.message.block and self.message.block.get("signature"))

    @property
    def origin(self) -> int:
        """The position of the message's first version."""
        return (self.revises or self).position


@dataclass(frozen=True, slots=True, eq=False, repr=False, kw_only=True)
class Step:
    call: Call
    id: str
    # Steps are numbered from 1. `ordinal` counts only recorded calls, and so leaves out a client's boundaries.
    number: int
    ordinal: int
    bill: Bill
    # The earlier steps that it is linked to. `source` is the one that gave the latest reply in this request.
    parents: Mapping[LinkKind, "Step"]
    source: "Step | None"
    # The request's messages, including those that a thread keeps on the server.
    sent: Positions
    # Whether `sent` is everything that the model was given.
    complete: bool
    # The messages that the model read, which are those from the last summary on.
    seen: Positions
    # Tool results that were sent, but cleared before the model read them.
    cleared: Positions
    reply: Positions
    # Where in the timeline its reply starts, or would have started.
    reply_position: int
    # If the step is a client's own compaction, the messages that the client kept after the summary.
    kept: Positions | None
    entries: Sequence[TimelineEntry]
    # The entries after the reply that no call has read. They are not among `entries`.
    trailing: Sequence[TimelineEntry] = ()
    # Whether its only purpose was to get a summary.
    summarises: bool

    @property
    def accepted(self) -> bool:
        return self.call.error is None

    @property
    def ordinary(self) -> bool:
        """Whether it is a turn of the conversation: it neither failed nor only asked for a summary."""
        return self.accepted and not self.summarises and not self.call.is_unanswered

    @property
    def tokens(self) -> Tokens | None:
        """The usage of the last iteration that wrote an ordinary reply."""
        return self.call.usage.last_reply if self.call.usage else None

    @property
    def reply_charges(self) -> list[int]:
        """The indexes of the bill's charges that are for the reply, and not for a summary or an advisor."""
        return [index for index, charge in enumerate(self.bill.charges) if charge.type in REPLY_TYPES]

    @property
    def ending(self) -> Positions:
        """What a client that changes nothing would send next, before its new turn."""
        return self.sent.plus(self.reply) if self.kept is None else self.reply.plus(self.kept)
