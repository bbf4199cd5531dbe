"""Marking a class as part of the model format."""

import copyreg
from collections.abc import Callable
from typing import TypeVar

from contextures.store import pickles
from contextures.store.classes import SAVED_CLASSES, SAVED_NAMES

T = TypeVar("T", bound=type)


def saved_as(name: str) -> Callable[[T], T]:
    """Let a class appear in saved models and in pickles, under `name`.

    That name and the class's fields are part of the model format, so a change to either needs a
    migration. The class itself may be renamed or moved.
    """

    def register(cls: T) -> T:
        if SAVED_CLASSES.setdefault(name, cls).__module__ != cls.__module__:
            raise TypeError(f"Two classes are saved as {name}.")
        SAVED_NAMES[cls] = name
        # A user's subclass inherits only the two methods, so it is pickled under its own name.
        copyreg.pickle(cls, pickles.reduce)
        cls.__getstate__ = pickles.get_state  # type: ignore[method-assign, assignment]
        cls.__setstate__ = pickles.set_state  # type: ignore[attr-defined]
        return cls

    return register
