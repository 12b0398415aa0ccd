"""Deleting and purging, and keeping what is gone from coming back with an import."""
