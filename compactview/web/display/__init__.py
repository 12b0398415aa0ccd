"""Prepares recorded messages for templates: Markdown, tool calls, previews and folding."""
