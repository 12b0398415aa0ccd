"""Finds a conversation's compactions, and what each replaced, kept and lost."""
