"""What a team could change to lower its costs. `ranking.what_to_change` gives the list."""
