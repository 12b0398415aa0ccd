"""What a rule and a finding are, and the helpers that several rules share."""
