"""Which project a record belongs to, and merging projects."""
