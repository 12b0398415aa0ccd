"""The database: the archive of imported records, the tables derived from it, and what people add to them."""
