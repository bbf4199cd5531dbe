"""A table's columns, and how each kind of column becomes features."""
