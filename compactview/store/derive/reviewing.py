"""A stored conversation's analysis, for work that needs more than the derived tables hold."""

from dataclasses import dataclass, field
from functools import lru_cache
from threading import Lock

from compactview.analysis.pipeline import Analysis
from compactview.analysis.preferences import Preferences
from compactview.analysis.review import Review
from compactview.sources.calls import read_calls
from compactview.store import models
from compactview.store.archive.loading import Loader
from compactview.store.derive.pending import LIVE_WEIGHT

SHARED_REVIEWS = 2
# A call takes about a millisecond to analyse.
QUICK_CALLS = 150


def review_of(
    conversation: models.Conversation, loader: Loader | None = None, *, only_history: bool = False
) -> Review | None:
    """Analyses the conversation afresh, with any records that are still pending. Returns None if it is gone."""
    stored = models.Record.objects.filter(record_group__conversation=conversation)
    records = (loader or Loader(conversation.project)).records(stored)
    for review in Analysis(read_calls(records), Preferences(only_history=only_history)).reviews:
        if any(step.id == conversation.id for step in review.conversation.steps):
            return review
    return None


def shared_review_of(conversation: models.Conversation) -> Review | None:
    """Analyses the history only, and reuses that while the records are unchanged. The caller must not change it.

    Resuming and trying a summary again each take several pages, and all of them need the same analysis.
    """
    shared = _shared(conversation)
    with shared.lock:
        if shared.review is None and (review := review_of(conversation, only_history=True)):
            # The rules run when findings are first asked for, which two threads must not do at once.
            review.findings()
            shared.review = review
        return shared.review


def is_slow_to_review(conversation: models.Conversation) -> bool:
    """Whether `shared_review_of` would keep a reader waiting."""
    return conversation.calls > QUICK_CALLS and _shared(conversation).review is None


@dataclass
class _Shared:
    review: Review | None = None
    # Held during the analysis, so that a reload waits for it instead of starting another.
    lock: Lock = field(default_factory=Lock)


def _shared(conversation: models.Conversation) -> _Shared:
    stored = models.RecordGroup.objects.filter(conversation=conversation, weight__lte=LIVE_WEIGHT // SHARED_REVIEWS)
    state = stored.values_list("pk", "received_at", "revision", "writes").first()
    return _shared_in_state(conversation.pk, state) if state else _Shared()


@lru_cache(SHARED_REVIEWS)
def _shared_in_state(conversation_id: str, state: object) -> _Shared:
    return _Shared()
