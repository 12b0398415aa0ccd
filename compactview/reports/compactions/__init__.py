"""What the pages show of compactions."""
