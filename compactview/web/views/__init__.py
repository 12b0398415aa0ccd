"""One module for each page, with its charts, fragments and downloads."""
