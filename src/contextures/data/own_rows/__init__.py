"""The user's own rows, read and written back with every cell as it came."""
