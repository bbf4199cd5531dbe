"""Summaries, and their renderings as words, plots and pages."""
