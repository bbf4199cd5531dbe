"""Matrices, dense or sparse."""
