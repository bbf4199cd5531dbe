"""The ways to name a group: by phrases, by conditions on columns, and by the paths of files."""
