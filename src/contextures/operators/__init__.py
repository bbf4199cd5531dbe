"""The kinds of operator that contexts build, and the ways to find their eigenpairs."""
