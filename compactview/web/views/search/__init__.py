"""Searching for a phrase, following it to other pages, and pinning it."""
