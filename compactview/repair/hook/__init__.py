"""Puts the user's words back after a compaction: the text, Claude Code's hook that adds it, and its installation.

The client waits for the hook, so nothing here may import the store, the prices or the rest of the analysis.
"""

# The only event around a compaction whose output reaches the new context, and the matcher that selects it.
EVENT, SOURCE = "SessionStart", "compact"
