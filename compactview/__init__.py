"""A dashboard for inspecting conversation compaction."""
