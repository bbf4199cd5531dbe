"""The user's data. Each kind has a package here, in which it is read, prepared and shown."""
