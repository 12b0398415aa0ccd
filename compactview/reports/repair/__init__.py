"""Suggested instructions, trials and resumed requests for stored conversations."""
