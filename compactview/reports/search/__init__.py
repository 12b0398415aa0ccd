"""Finds a phrase in the store, and traces what became of it."""
