"""Writes recorded calls to a file or sends them to a server, without making the recorded program wait."""
