"""A stored conversation's next request."""

import json

from compactview.repair.resume import CannotResume, NextRequest, Resumption
from compactview.store.derive.reviewing import review_of
from compactview.store.models import Conversation


def resumption(conversation: Conversation, after: str = "") -> Resumption:
    """`after` is the id of the call to go on from, if not the last. Raises CannotResume."""
    review = review_of(conversation)
    if review is None:
        raise CannotResume("This conversation's content has been purged from the archive.")
    step = next((step for step in review.conversation.steps if step.id == after), None)
    if after and step is None:
        raise CannotResume("The call to go on from is not one of this conversation's.")
    return Resumption(review, step)


def as_file(request: NextRequest) -> str:
    """ASCII, which carries any recorded string unchanged and is safe on a terminal."""
    return json.dumps(request.body, indent=2) + "\n"
