"""Fails a test when its client makes a compaction mistake.

pytest imports this in every run wherever compactview is installed, so all else is imported on first use.
"""

from compactview.testing.assertion import assert_no_findings
from compactview.testing.recording import Recording

__all__ = ["Recording", "assert_no_findings"]
