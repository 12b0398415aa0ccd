"""What the team and its agents said. Every company, product and figure here is invented."""
