"""What the agent did after a compaction, and whether anybody had asked for it."""
