"""The rows by which search finds what people typed, by its words and by its meaning."""

import hashlib
from collections.abc import Iterator

from compactview.analysis import secrets
from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.statements import embeddings
from compactview.analysis.statements.extraction import Statement, extract
from compactview.analysis.text.words import stems
from compactview.analysis.timeline.steps import TimelineEntry
from compactview.history.messages import Message
from compactview.history.text import clean
from compactview.store import models
from compactview.store.database import bulk, text_index
from compactview.store.database.locks import writing

KEY = ("conversation_id", "position", "digest")
# How far back the reply is looked for that a turn answers.
_MESSAGES_BEFORE = 20
_EMBEDDED_AT_ONCE = 50


def rows(conversation: AnalysedConversation, first: int) -> Iterator[bulk.Row]:
    """Yields the rows for the messages from position `first` on."""
    for entry in conversation.timeline.entries[first - 1 :]:
        if entry.message.typed and _is_from_a_person(entry, conversation):
            for statement in extract([*_reply_before(entry, conversation), (entry.position, entry.message)]):
                text, context = secrets.mask(clean(statement.text)), secrets.mask(statement.context)
                digest = hashlib.blake2b(f"{text}\n{context}".encode(), digest_size=8).digest()
                yield {
                    "conversation_id": conversation.id,
                    "position": entry.position,
                    "digest": int.from_bytes(digest, signed=True),
                    "text": text,
                    "context": context,
                    "words": text_index.words_column(stems(subject(text, context))),
                }


def subject(text: str, context: str) -> str:
    """Returns what a query is compared with. For a reply such as "no", that includes what it replies to."""
    return Statement(text, 0, context).subject


def embed() -> bool:
    """Stores the vectors of some statements that have none, the latest first. False if there is nothing to do."""
    if not embeddings.is_enabled():
        return False
    waiting = models.SearchableStatement.objects.filter(vector=None).order_by("-pk")
    batch = list(waiting.values_list("conversation__project__name", "pk", "text", "context")[:_EMBEDDED_AT_ONCE])
    if not batch or (model := embeddings.model()) is None:
        return False
    vectors = [(project, pk, model.packed_vector(subject(text, context))) for project, pk, text, context in batch]
    for name in {project for project, _, _ in vectors}:
        with writing(name):
            for project, pk, vector in vectors:
                if project == name:
                    waiting.filter(pk=pk).update(vector=vector)
    return True


def _is_from_a_person(entry: TimelineEntry, conversation: AnalysedConversation) -> bool:
    """A subagent's prompts are a model's words, and a message that the client has edited is not said anew."""
    step = conversation.timeline.step_of(entry)
    asks_for_summary = step.summarises and entry.position == step.sent.last
    return not (entry.is_summary or entry.revises or step.call.agent or asks_for_summary)


def _reply_before(entry: TimelineEntry, conversation: AnalysedConversation) -> list[tuple[int, Message]]:
    timeline = conversation.timeline
    for earlier in reversed(timeline.entries[max(0, entry.position - 1 - _MESSAGES_BEFORE) : entry.position - 1]):
        if earlier.message.role == "assistant" and not timeline.step_of(earlier).call.agent:
            return [(earlier.position, earlier.message)]
    return []
