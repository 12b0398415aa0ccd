"""The archive, what is derived from it, and the one path by which both are written."""
