"""Removes conversations, messages and texts from a project, and keeps them from being imported again."""
