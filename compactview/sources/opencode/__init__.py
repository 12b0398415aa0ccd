"""The sessions of OpenCode 1.x, from `opencode export` and from its database."""
