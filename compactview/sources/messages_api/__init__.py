"""Recorded calls to the Messages API: exchange logs, HAR files, cassettes and event streams."""
