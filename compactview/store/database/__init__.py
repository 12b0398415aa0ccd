"""Locks, snapshots, bulk writes and migrations, on SQLite and PostgreSQL alike."""
