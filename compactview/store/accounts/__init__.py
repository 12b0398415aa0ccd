"""The Django app for project memberships and API tokens."""
