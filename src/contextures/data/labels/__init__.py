"""Reading labels, from the data and from files beside it."""
