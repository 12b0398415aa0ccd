"""`import --to`, which sends files to a team's server. It needs neither a store nor Django."""
