"""Reads files into records for the archive, and turns archived records into calls.

`reader` does the first and `calls` the second. Neither knows any format: `interface` says what a format provides,
and `formats` lists them.
"""
