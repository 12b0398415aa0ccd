"""Opening files and streams, finding the JSON in them, and following a file as it grows."""
