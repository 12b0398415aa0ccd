"""The types that all other packages share: messages, contexts, calls and usage, whatever file they came from."""
