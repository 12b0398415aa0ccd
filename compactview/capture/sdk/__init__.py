"""Records calls from inside the `anthropic` SDK, as a middleware."""
