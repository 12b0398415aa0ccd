"""The `compactview` command. Each subcommand imports what it needs when it runs, so `check` never loads Django."""

import gc

# Imports make millions of small objects and little garbage; the default would scan them over and over.
gc.set_threshold(50_000, 10, 10)
