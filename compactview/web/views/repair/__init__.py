"""The pages that help to repair a compaction: better instructions, trials and resuming."""
