"""Reading data, typing columns, and writing outputs and models."""
