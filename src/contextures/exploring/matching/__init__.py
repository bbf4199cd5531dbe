"""Which pairs of rows are copies, for each kind of content."""
