"""Images, in an array or a folder."""
