"""The record that a purge leaves in the archive and in exports."""
