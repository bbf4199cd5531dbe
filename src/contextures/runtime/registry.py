"""The only classes that a saved model may name, and how older pickles of them are completed."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from sklearn.base import BaseEstimator

T = TypeVar("T", bound=type)

#: The classes by their names in a saved model, and the other way round.
SAVED_CLASSES: dict[str, type] = {}
SAVED_NAMES: dict[type, str] = {}


def saved_as(name: str) -> Callable[[T], T]:
    """Let a class appear in saved models, under `name`.

    That name and the class's fields are part of the model format. The class itself may be renamed
    or moved. A new field needs a default under which old models answer as before, and any other
    change needs a migration.
    """

    def register(cls: T) -> T:
        if SAVED_CLASSES.setdefault(name, cls).__module__ != cls.__module__:
            raise TypeError(f"Two classes are saved as {name}.")
        SAVED_NAMES[cls] = name
        return cls

    return register


class Configurable(BaseEstimator):
    """An object with scikit-learn's parameters, whose pickles outlive the adding of new ones."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for name, parameter in inspect.signature(type(self).__init__).parameters.items():
            if parameter.default is not parameter.empty and not hasattr(self, name):
                setattr(self, name, parameter.default)
