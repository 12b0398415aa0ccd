"""Finds what a summary lost, and suggests instructions that would have kept it."""
