"""The next request of a recorded conversation, valid by the swap rules whatever its client did."""

from compactview.repair.resume.last_call import CannotResume
from compactview.repair.resume.lost_items import LostItem
from compactview.repair.resume.requests import DEFAULT_MESSAGE, NextRequest, Resumption

__all__ = ["DEFAULT_MESSAGE", "CannotResume", "LostItem", "NextRequest", "Resumption"]
