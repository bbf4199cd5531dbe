"""Measuring: the test of a model against baselines, and the ranking of contexts."""
