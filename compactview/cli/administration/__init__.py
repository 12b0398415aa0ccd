"""The commands that look after a store: backups, exports, purging, accounts and the database."""
