"""Recorded messages, prepared for a page."""
