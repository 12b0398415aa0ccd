"""Lets an agent search and read the messages that compaction removed from its own conversation."""
