"""Claude Code transcripts and Agent SDK streams.

Their lines are archived as they are, in chunks. Calls are read off all the chunks of a session together, since a
line's context can lie in any earlier line, and in another file.
"""
