"""What fills the context of each call, and what it costs to send that again."""
