"""The only classes that a saved model may name, and how their objects are built."""

import inspect
from dataclasses import dataclass
from importlib import import_module
from typing import Any

#: The classes by their names in a saved model, and the other way round.
SAVED_CLASSES: dict[str, type] = {}
SAVED_NAMES: dict[type, str] = {}

#: Importing these registers every class. Only the last needs torch.
_REGISTERING_MODULES = (
    "contextures.predictors.estimators",
    "contextures.encoders.concatenation",
    "contextures.encoders.stack",
    "contextures.legacy",
    "contextures.pretrained.embedders",
    "contextures.pretrained.tuned",
    "contextures.workflows.results",
    "contextures.neural",
)


@dataclass(frozen=True)
class Saved:
    """One object as the format knows it: the saved name of its class, and its fields."""

    name: str
    fields: dict[str, Any]


def saved_class(name: str) -> type:
    """Return the class that is saved as `name`, and import no more than it takes to find it."""
    for module in _REGISTERING_MODULES:
        if name not in SAVED_CLASSES:
            import_module(module)
    if name not in SAVED_CLASSES:
        raise ValueError(f"it names an unknown kind of object ({name[:40]})")
    return SAVED_CLASSES[name]


def build(saved: Saved) -> Any:
    """Give the constructor the fields that it takes, and set the others as attributes."""
    cls = saved_class(saved.name)
    taken = inspect.signature(cls).parameters
    arguments = {name: field for name, field in saved.fields.items() if name in taken}
    attributes = {name: field for name, field in saved.fields.items() if name not in taken}
    value = cls(**arguments)
    if any(name.startswith("__") or hasattr(value, name) for name in attributes):
        raise ValueError(f"it would overwrite a part of {saved.name}")
    vars(value).update(attributes)
    return value
