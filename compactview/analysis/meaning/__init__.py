"""What a summary has no trace of, judged by words alone: no model and no network."""
