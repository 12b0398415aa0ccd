"""Gives each message of a conversation one position, however many requests carried it."""
