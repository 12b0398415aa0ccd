"""Lets a page appear before a long conversation has been replayed.

Such a page includes repair/partials/replaying.html, which asks for the same address with `wait` and swaps in the rest.
"""

from django.http import HttpRequest

from compactview.store.derive.reviewing import is_slow_to_review
from compactview.store.models import Conversation
from compactview.web.access.policy import is_reading


def is_put_off(request: HttpRequest, conversation: Conversation) -> bool:
    return is_reading(request) and "wait" not in request.GET and is_slow_to_review(conversation)
