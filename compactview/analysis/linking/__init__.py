"""Decides which calls continue which, and so which calls form a conversation."""
