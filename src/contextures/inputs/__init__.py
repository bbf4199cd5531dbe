"""One module for each kind of input. Each answers for itself, so that no later stage need ask."""
