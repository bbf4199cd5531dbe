"""How an object of a saved class is pickled: as its saved name, its fields and the format version.

Pickle itself walks the fields. So it keeps the user's own code and data, and objects that are
shared, as it does anywhere. `copy` and `deepcopy` take the same way.
"""

import dataclasses
from typing import Any

from contextures.store.classes import SAVED_NAMES, Saved, saved_class
from contextures.store.migrations import FORMAT_VERSION, upgraded

_VERSION_KEY = "_format_version"


def new_object(name: str) -> Any:
    """Return an empty object of the class saved as `name`. Pickles name this: never move it."""
    return object.__new__(saved_class(name))


def reduce(value: Any) -> tuple[Any, ...]:
    return new_object, (SAVED_NAMES[type(value)],), get_state(value)


def get_state(value: Any) -> dict[str, Any]:
    return {**_without_caches(value, vars(value)), _VERSION_KEY: FORMAT_VERSION}


def set_state(value: Any, state: dict[str, Any]) -> None:
    """Fill an empty object. One of a user's subclass is upgraded like one of its saved base."""
    fields = dict(state)
    version = fields.pop(_VERSION_KEY, 1)  # pickles of formats 1 to 3 state none
    name = next(SAVED_NAMES[base] for base in type(value).__mro__ if base in SAVED_NAMES)
    saved = upgraded(Saved(name, fields), version)
    if saved.name != name:  # pickle already refers to this object, so no other can take its place
        object.__setattr__(value, "__class__", saved_class(saved.name))
    vars(value).update(_without_caches(value, saved.fields))


def _without_caches(value: Any, attributes: dict[str, Any]) -> dict[str, Any]:
    """Whatever a dataclass holds beside its fields is computed from them."""
    if not dataclasses.is_dataclass(value):
        return attributes
    fields = {field.name for field in dataclasses.fields(value)}
    return {name: item for name, item in attributes.items() if name in fields}
