"""The next request of a recorded conversation, valid by the swap rules whatever its client did."""

from compactview.repair.resume.ends import CannotResume
from compactview.repair.resume.lost import Lost
from compactview.repair.resume.requests import DEFAULT_MESSAGE, NextRequest, Resumption

__all__ = ["DEFAULT_MESSAGE", "CannotResume", "Lost", "NextRequest", "Resumption"]
