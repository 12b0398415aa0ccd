"""The pages under Settings: projects, their members, accounts and tokens."""
