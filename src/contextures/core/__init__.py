"""The ideas that the rest is built on: contexts, samples, operators, solvers and spectra."""
