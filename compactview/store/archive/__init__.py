"""Writes imported records to the archive, and reads them back."""
