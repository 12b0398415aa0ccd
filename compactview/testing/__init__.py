"""Fails a test when its client makes a compaction mistake.

pytest imports this package in every run wherever compactview is installed, so its modules import the rest of
compactview only when they are used.
"""

from compactview.testing.assertion import assert_no_findings
from compactview.testing.recording import Recording

__all__ = ["Recording", "assert_no_findings"]
