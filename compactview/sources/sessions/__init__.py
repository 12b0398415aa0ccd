"""What the formats of clients that write a session down line by line have in common.

The lines are archived as they are, in chunks. Calls are worked out from all the chunks of a session together, because
what the model saw at one line can depend on any earlier line, even one in another file.
"""
