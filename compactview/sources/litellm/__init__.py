"""LiteLLM's logging payloads and spend-log rows, converted to Messages API calls."""
