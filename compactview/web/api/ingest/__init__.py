"""The API operations that receive calls and files."""
