"""Recordings, series, and the steps or sentences of a long table."""
