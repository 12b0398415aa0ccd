"""The rows that say what it cost to send large messages again."""

from collections.abc import Iterator

from compactview.analysis.conversations import AnalysedConversation
from compactview.store.database.bulk import Row
from compactview.store.derive import rows

KEY = ("conversation_id", "position", "kind")


def carried_messages(conversation: AnalysedConversation, start: int) -> Iterator[Row]:
    """Yields the rows of `CarriedMessage` from this position on."""
    timeline = conversation.timeline
    for (position, kind), carried in conversation.context.carried.items():
        if position >= start:
            step = timeline.step_of(timeline[position])
            yield {
                "conversation_id": conversation.id,
                "position": position,
                "kind": kind,
                "call_id": step.id,
                "slot": rows.slot(step.call.started_at),
                "tokens": carried.tokens,
                "sends": carried.sends,
                "unpriced_sends": carried.unpriced_sends,
                "cost": carried.cost,
            }
