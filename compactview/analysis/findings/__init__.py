"""What a rule and a finding are, and how the rules are run over a conversation."""
