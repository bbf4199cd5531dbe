"""Training a sequence network to predict the future."""
