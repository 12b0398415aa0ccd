"""Links calls into conversations, finds their compactions and runs the rules. No database, no files."""
