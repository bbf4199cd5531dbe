"""What makes a row odd, in plain words, for each kind of content."""
