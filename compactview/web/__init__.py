"""Thin views over `reports` and `store`."""
