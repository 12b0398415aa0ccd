"""The figures, charts and documents that pages, commands and the API share."""
