"""Gaps, numbers, times and amounts, as people and spreadsheets write them."""
