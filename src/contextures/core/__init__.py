"""What every other package builds on: contexts, their views, spectra and row maps."""
