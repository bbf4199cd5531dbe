"""Nearest-neighbour search: exact, or approximate with its recall measured."""
