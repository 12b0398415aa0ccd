"""Builds what a user needs to fix a compaction: better instructions, a trial of them, and a request to resume."""
