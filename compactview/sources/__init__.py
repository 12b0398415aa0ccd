"""One module per file format: bytes in, records or located problems out; records in, calls out."""
