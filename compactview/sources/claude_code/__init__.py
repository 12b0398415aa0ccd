"""Claude Code transcripts and Agent SDK streams.

`format` says how their lines are archived. `builder` takes archived lines as they arrive and has `replay` walk through
them. The other modules each know one kind of line.
"""
