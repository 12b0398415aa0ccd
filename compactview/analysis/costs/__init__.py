"""What a conversation cost, and what its compactions saved."""
