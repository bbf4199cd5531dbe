"""Turning a tree of objects into JSON and arrays, and back, without pickle.

Plain values and lists stay as they are. Anything else becomes {kind: content}.
"""

import dataclasses
import math
import os
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator

from contextures.runtime.errors import InputError
from contextures.runtime.types import Array
from contextures.store.classes import SAVED_NAMES, Saved, build
from contextures.store.migrations import upgraded


class Packer:
    """Packs objects, and gathers what must be stored or asked for beside the JSON.

    If it `carries`, each object that needs files from elsewhere is asked to take them in.
    """

    def __init__(self, carries: bool = False) -> None:
        self.carries = carries
        self.arrays: dict[str, Array] = {}
        #: The name under which `load` takes each piece of the user's own code, by its id.
        self.code: dict[int, str] = {}
        #: The optional extras that loading needs.
        self.extras: set[str] = set()
        # The array is kept beside its key, so that its id cannot pass to another.
        self._keys: dict[int, tuple[str, Array]] = {}

    def pack(self, value: Any, name: str) -> Any:
        """Return `value` as JSON. `name` is that of the argument or field that holds it."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, os.PathLike) or _is_torch_device(value):
            value = str(value)
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list):
            return [self.pack(item, name) for item in value]
        if isinstance(value, tuple):
            return {"tuple": self.pack(list(value), name)}
        if isinstance(value, dict):
            return {"dict": self._fields(value)}
        if isinstance(value, np.random.RandomState):
            return {"random": self.pack(value.get_state(), name)}
        if isinstance(value, sp.sparray | sp.spmatrix):
            return self._sparse(value, name)
        if type(value) in SAVED_NAMES:
            return self._object(value)
        if hasattr(value, "__array__"):
            return self._array(np.asarray(value), name)
        if callable(value) or isinstance(value, BaseEstimator):
            return self._users_code(value, name)
        raise InputError(f"{name} is a {type(value).__name__}, which cannot be saved.")

    def _fields(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {name: self.pack(value, name.strip("_")) for name, value in fields.items()}

    def _sparse(self, matrix: Any, name: str) -> Any:
        rows = matrix.tocsr()
        return {"sparse": self.pack([rows.data, rows.indices, rows.indptr, rows.shape], name)}

    def _object(self, value: Any) -> Any:
        if self.carries and hasattr(value, "carrying"):
            value = value.carrying()
        if "neural" in type(value).__module__.split("."):
            self.extras.add("neural")
        arguments, attributes = _state(value)
        return {
            "object": [SAVED_NAMES[type(value)], self._fields(arguments), self._fields(attributes)]
        }

    def _array(self, array: Array, name: str) -> Any:
        if array.dtype.kind not in "biuf":
            return {"text": [self.pack(array.tolist(), name), array.dtype == object]}
        key, _ = self._keys.setdefault(id(array), (str(len(self._keys)), array))
        self.arrays[key] = np.ascontiguousarray(array)
        return {"array": key}

    def _users_code(self, value: Any, name: str) -> Any:
        namesakes = sum(taken.rstrip("_0123456789") == name for taken in self.code.values())
        unused = f"{name}_{namesakes + 1}" if namesakes else name
        return {"code": self.code.setdefault(id(value), unused)}


def _is_torch_device(value: Any) -> bool:
    """Tell by the type's name, since torch may not be installed."""
    return (type(value).__module__, type(value).__name__) == ("torch", "device")


def _state(value: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the constructor's arguments, and the attributes set since."""
    if isinstance(value, BaseEstimator):
        arguments = value.get_params(deep=False)
        attributes = {name: item for name, item in vars(value).items() if name not in arguments}
        attributes.pop("_metadata_request", None)  # it only routes arguments within a pipeline
        return arguments, attributes
    fields = [field for field in dataclasses.fields(value) if field.metadata.get("saved", True)]
    return {field.name: getattr(value, field.name) for field in fields}, {}


@dataclasses.dataclass(frozen=True)
class Unpacker:
    """Builds today's objects from JSON of a format `version`, `arrays` and the user's `code`."""

    arrays: dict[str, Array]
    code: dict[str, Any]
    version: int
    _indexes: dict[str, Any] = dataclasses.field(default_factory=dict)

    def unpack(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.unpack(item) for item in node]
        if not isinstance(node, dict):
            return node
        ((kind, content),) = node.items()
        match kind:
            case "float":
                return float(content)
            case "tuple":
                return tuple(self.unpack(content))
            case "dict":
                return self._fields(content)
            case "array":
                return self.arrays[content]
            case "text":
                items, holds_objects = content
                return np.array(self.unpack(items), object if holds_objects else None)
            case "code":
                return self.code[content]
            case "random":
                generator = np.random.RandomState()
                generator.set_state(self.unpack(content))
                return generator
            case "sparse":
                values, columns, starts, shape = self.unpack(content)
                matrix = sp.csr_array((values, columns, starts), shape=shape)
                matrix.check_format()
                return matrix
            case "object" if content[0] == "Index":  # its users share what it lays out to search
                if (key := str(content)) not in self._indexes:
                    self._indexes[key] = self._object(*content)
                return self._indexes[key]
            case "object":
                return self._object(*content)
        raise ValueError(f"it names an unknown kind of object ({str(content)[:40]})")

    def _object(self, name: str, arguments: dict[str, Any], attributes: dict[str, Any]) -> Any:
        return build(upgraded(Saved(name, self._fields(arguments | attributes)), self.version))

    def _fields(self, packed: dict[str, Any]) -> dict[str, Any]:
        return {name: self.unpack(value) for name, value in packed.items()}
