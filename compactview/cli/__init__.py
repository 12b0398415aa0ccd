"""The `compactview` command line.

`main.py` lists the commands. Each command imports its heavy dependencies inside its function, so that `--help` is quick
and commands without a store, such as `check`, never import Django.
"""
