"""Builds a valid next request for a recorded conversation, even if its client mishandled a compaction."""

from compactview.repair.resume.last_call import CannotResume
from compactview.repair.resume.lost_items import LostItem
from compactview.repair.resume.requests import DEFAULT_MESSAGE, NextRequest, Resumption

__all__ = ["DEFAULT_MESSAGE", "CannotResume", "LostItem", "NextRequest", "Resumption"]
