"""Turning a user's data into the numbers that contexts see. Nothing here opens a file."""
