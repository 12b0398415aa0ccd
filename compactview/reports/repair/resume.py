"""Connects stored conversations to `compactview.repair.resume`."""

import json

from compactview.repair.resume import CannotResume, NextRequest, Resumption
from compactview.store.derive.reviewing import shared_review_of
from compactview.store.models import Conversation


def resumption(conversation: Conversation, after: str = "") -> Resumption:
    """Prepare to resume after the call whose id is `after`, by default the last. Raises CannotResume."""
    review = shared_review_of(conversation)
    if review is None:
        raise CannotResume("This conversation's content has been purged from the archive.")
    step = next((step for step in review.conversation.steps if step.id == after), None)
    if after and step is None:
        raise CannotResume("The call to go on from is not one of this conversation's.")
    return Resumption(review, step)


def as_file(request: NextRequest) -> str:
    """Return the request as ASCII-only JSON, which preserves any recorded string and is safe to print."""
    return json.dumps(request.body, indent=2) + "\n"
