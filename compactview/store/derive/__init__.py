"""Analyses the archive and writes the tables that the pages read."""
