"""The pages that remove recorded text for good."""
