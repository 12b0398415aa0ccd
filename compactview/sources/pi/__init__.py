"""The sessions of the pi coding agent, versions 1 to 3. OpenClaw's JSONL files have the same entries."""
