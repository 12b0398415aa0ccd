"""Suggests instructions that would have kept what a summary lost."""
