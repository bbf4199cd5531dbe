"""Learning from the future: what the trainer needs in order to read sequences."""
