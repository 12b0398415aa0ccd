"""The pages about conversations, and about the calls and messages in them."""
