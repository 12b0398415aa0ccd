"""The `compactview` command. Each subcommand imports what it needs when it runs, so `check` never loads Django."""
