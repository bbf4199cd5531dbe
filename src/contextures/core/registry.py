"""The only classes that a saved model may name.

A class's name and its fields are part of the model format: renaming one needs a migration.
"""

from typing import TypeVar

T = TypeVar("T", bound=type)

SAVEABLE: dict[str, type] = {}


def saveable(cls: T) -> T:
    if SAVEABLE.setdefault(cls.__name__, cls).__module__ != cls.__module__:
        raise TypeError(f"Two saveable classes are called {cls.__name__}.")
    return cls
