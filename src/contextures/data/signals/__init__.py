"""Features of sound and series that need no training."""
