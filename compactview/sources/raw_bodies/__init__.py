"""The folder in which Claude Code saves the body of each request and response, with an index that pairs them."""
