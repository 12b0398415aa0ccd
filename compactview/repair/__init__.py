"""Builds what a user needs to fix a compaction: the user's words, better instructions, trials, a request to resume."""

from compactview.repair.hook.agents import user_words

__all__ = ["user_words"]
