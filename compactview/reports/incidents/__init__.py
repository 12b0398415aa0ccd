"""The incident report of one conversation."""
