"""The `compactview` command. Each subcommand imports what it needs when it runs, so `check` never loads Django."""

import atexit
import gc

# Imports make millions of small objects and little garbage; the default would scan them over and over.
gc.set_threshold(100_000, 10, 10)
# Nor need a process that is ending look for garbage, which takes a fifth of a short command's time.
atexit.register(gc.freeze)
