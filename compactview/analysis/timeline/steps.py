"""A call in its place in a conversation, and the timeline entries that it added."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from compactview.analysis.timeline.positions import NOWHERE, Positions
from compactview.history.calls import Call
from compactview.history.content import Item, items
from compactview.history.messages import Message
from compactview.history.usage import REPLY_TYPES, Tokens
from compactview.pricing.bills import Bill

if TYPE_CHECKING:
    from compactview.analysis.compactions.compaction import AnalysedCompaction


@dataclass(slots=True, eq=False)
class TimelineEntry:
    """One message of a conversation, however many requests carried it and however they spelled it."""

    position: int
    message: Message
    step: "Step"
    is_reply: bool = False
    # The first version of a message that the client edited.
    revises: "TimelineEntry | None" = None
    is_summary: bool = False
    # The attempt that wrote this summary or null block, if it was recorded.
    written_by: "AnalysedCompaction | None" = None
    items: list[Item] = field(init=False)

    def __post_init__(self) -> None:
        self.items = items(self.message)

    @property
    def is_signed(self) -> bool:
        return bool(self.message.block and self.message.block.get("signature"))

    @property
    def origin(self) -> int:
        return (self.revises or self).position


@dataclass(slots=True, eq=False)
class Step:
    call: Call
    id: str
    number: int
    bill: Bill
    # Its number among the recorded calls, which leaves a client's boundaries out.
    ordinal: int = 0
    # The names of the calls that it was linked to, by the kind of tie.
    links: dict[str, str] = field(default_factory=dict)
    # The call whose reply is the latest one in this request.
    source: "Step | None" = None
    # The request's messages, with those that a thread keeps on the server.
    sent: Positions = NOWHERE
    # Those that the model read: from the last summary on.
    seen: Positions = NOWHERE
    reply: Positions = NOWHERE
    # Where in the timeline its reply starts, or would have.
    reply_position: int = 0
    # After a client's own compaction: the summary and the kept tail.
    leaves: Positions | None = None
    # Tool results that were sent, but cleared before the model read them.
    cleared: Positions = NOWHERE
    # Whether `sent` is everything that the model was given.
    complete: bool = True
    entries: list[TimelineEntry] = field(default_factory=list)
    # The compactions that this call attempted.
    attempts: list["AnalysedCompaction"] = field(default_factory=list)
    # The compaction whose summary opens `seen`.
    carried: "AnalysedCompaction | None" = None
    # The newest compaction of the history that this call descends from, carried or not.
    under: "AnalysedCompaction | None" = None
    # The same for the calls that continue this one.
    hands_on: "AnalysedCompaction | None" = None
    # Whether all it did was to ask for a summary.
    summarises: bool = False
    continued: bool = False
    # Whether it failed, and a later call did what it had tried.
    retried: bool = False
    # Whether another call had already continued from the same reply.
    branches: bool = False

    @property
    def accepted(self) -> bool:
        return self.call.error is None

    @property
    def ordinary(self) -> bool:
        return self.accepted and not self.summarises

    @property
    def tokens(self) -> Tokens | None:
        """Of the last sampling step of an ordinary reply."""
        return self.call.usage.last_reply if self.call.usage else None

    @property
    def reply_charges(self) -> list[int]:
        return [index for index, charge in enumerate(self.bill.charges) if charge.type in REPLY_TYPES]

    @property
    def ending(self) -> Positions:
        """What a client that changes nothing would send next, but for its new turn."""
        return self.sent.plus(self.reply) if self.leaves is None else self.leaves
