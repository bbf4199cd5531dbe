"""Documents: a folder in which each text file is a row."""
