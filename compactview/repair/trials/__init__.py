"""A trial sends a recorded history to the API again, to get a new summary with other instructions or settings."""
