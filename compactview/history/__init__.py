"""The vocabulary: messages, contexts, calls and usage, whatever file they came from."""
