"""What the pages show of one conversation."""
