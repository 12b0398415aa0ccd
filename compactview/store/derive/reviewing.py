"""A stored conversation's analysis, for work that needs more than the derived tables hold."""

from compactview.analysis.pipeline import Analysis
from compactview.analysis.review import Review
from compactview.sources.calls import read_calls
from compactview.store import models
from compactview.store.archive.loading import Loader


def review_of(conversation: models.Conversation, loader: Loader | None = None) -> Review | None:
    """Analyses the conversation afresh, with any records that are still pending. Returns None if it is gone."""
    stored = models.Record.objects.filter(record_group__conversation=conversation)
    records = (loader or Loader(conversation.project)).records(stored)
    for review in Analysis(read_calls(records)).reviews:
        if any(step.id == conversation.id for step in review.conversation.steps):
            return review
    return None
