"""A whole store in one file that either database can restore.

Both directions use the models as the recorded migrations left them, never today's. So no table can be forgotten, a
backup needs no upgrade first, and an old backup restores into the schema that it came from and is migrated from there.
"""
