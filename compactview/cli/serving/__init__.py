"""The commands that run a server: the dashboard and the recording proxy."""
