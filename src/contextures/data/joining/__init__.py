"""Finding the row that each line of a file of labels belongs to."""
