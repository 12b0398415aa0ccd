"""Where the money went, what summaries saved, and what other settings would have cost."""
