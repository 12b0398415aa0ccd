"""Erasing a text from a project, and keeping it from being stored again."""
