"""A stored conversation's analysis, for work that needs more than the derived tables hold."""

from functools import lru_cache

from compactview.analysis.pipeline import Analysis
from compactview.analysis.preferences import Preferences
from compactview.analysis.review import Review
from compactview.sources.calls import read_calls
from compactview.store import models
from compactview.store.archive.loading import Loader
from compactview.store.derive.pending import LIVE_WEIGHT

SHARED_REVIEWS = 2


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
    stored = models.RecordGroup.objects.filter(conversation=conversation, weight__lte=LIVE_WEIGHT // SHARED_REVIEWS)
    state = stored.values_list("pk", "received_at", "revision", "writes").first()
    return _review_in_state(conversation, state) if state else review_of(conversation, only_history=True)


@lru_cache(SHARED_REVIEWS)
def _review_in_state(conversation: models.Conversation, state: object) -> Review | None:
    if review := review_of(conversation, only_history=True):
        # The rules run when findings are first asked for, which two threads must not do at once.
        review.findings()
    return review
