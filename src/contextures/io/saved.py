"""The model format: a JSON tree of registered classes, with its arrays in safetensors."""

import dataclasses
import hashlib
import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import scipy.sparse as sp
from sklearn.base import BaseEstimator

from contextures.core.errors import InputError
from contextures.core.maps import RowMap
from contextures.core.registry import SAVEABLE
from contextures.core.types import Array

FORMAT_VERSION = 1
MANIFEST, ARRAYS = "model.json", "model.safetensors"


def write_model(model: Any, folder: Path) -> None:
    packer = _Packer()
    tree = packer.pack(model, "model")
    (folder / ARRAYS).write_bytes(safetensors.numpy.save(packer.arrays))
    manifest = {
        "format": "contextures",
        "format_version": FORMAT_VERSION,
        "needs": list(packer.code.values()),
        "extras": sorted(packer.extras),
        "model": tree,
    }
    manifest["sha256"] = _checksum(manifest, folder / ARRAYS)
    (folder / MANIFEST).write_text(json.dumps(manifest), encoding="utf-8")


def read_model(folder: Path, code: dict[str, Any], import_neural: Callable[[], Any]) -> Any:
    """`import_neural` registers the classes that need torch, and is called if the model has any."""
    if not folder.exists():
        raise InputError(f"{folder} does not exist.")
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a saved model: it has no {MANIFEST}.")
    try:
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        if not isinstance(manifest, dict) or manifest["format"] != "contextures":
            raise ValueError(f"{MANIFEST} is another program's")
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"The model in {folder} has the newer format version {manifest['format_version']}, "
                f"and this release reads up to {FORMAT_VERSION}. Upgrade contextures."
            )
        if manifest["format_version"] != FORMAT_VERSION:
            raise ValueError("its format version is unknown")
        if manifest["sha256"] != _checksum(manifest, folder / ARRAYS):
            raise ValueError("its checksum does not match, so a file was cut short or altered")
        if missing := [name for name in manifest["needs"] if name not in code]:
            raise InputError(
                f"The model in {folder} uses your own code, which is never saved. In Python, pass "
                f"it again: load(path, {', '.join(f'{name}=...' for name in missing)})."
            )
        if "neural" in manifest["extras"]:
            import_neural()
        return _unpack(manifest["model"], safetensors.numpy.load_file(folder / ARRAYS), code)
    except InputError:
        raise
    except Exception as error:  # whatever a damaged file provokes
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        if isinstance(error, json.JSONDecodeError):
            cause = f"{MANIFEST} is cut short or not valid JSON"
        raise InputError(
            f"The model in {folder} is damaged: {cause}. Restore it from a copy, or fit it again."
        ) from error


def _checksum(manifest: dict[str, Any], arrays: Path) -> str:
    with arrays.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(json.dumps({**manifest, "sha256": None}, sort_keys=True).encode())
    return digest.hexdigest()


class _Packer:
    """Turns objects into JSON. Anything but a plain value or list becomes {kind: content}."""

    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}
        self.code: dict[int, str] = {}
        self.extras: set[str] = set()
        self._seen: dict[int, tuple[str, Array]] = {}

    def pack(self, value: Any, name: str) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list | tuple):
            items = [self.pack(item, name) for item in value]
            return items if isinstance(value, list) else {"tuple": items}
        if isinstance(value, dict):
            return {"dict": self._fields(value)}
        if isinstance(value, np.random.RandomState):
            return {"random": self.pack(value.get_state(), name)}
        if sp.issparse(value):
            csr = value if value.format == "csr" else value.tocsr()
            return {"sparse": self.pack([csr.data, csr.indices, csr.indptr, csr.shape], name)}
        if SAVEABLE.get(type(value).__name__) is type(value):
            self.extras |= {"neural"} & set(type(value).__module__.split("."))
            return {"object": [type(value).__name__, *map(self._fields, _state(value))]}
        if hasattr(value, "__array__"):
            return self._array(np.asarray(value), name)
        if not callable(value) and not isinstance(value, BaseEstimator | RowMap):
            raise InputError(f"{name} is a {type(value).__name__}, which cannot be saved.")
        earlier = sum(taken.rstrip("_0123456789") == name for taken in self.code.values())
        return {
            "code": self.code.setdefault(id(value), f"{name}_{earlier + 1}" if earlier else name)
        }

    def _fields(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {name: self.pack(value, name.strip("_")) for name, value in fields.items()}

    def _array(self, array: Array, name: str) -> Any:
        if array.dtype.kind not in "biuf":
            return {"text": [self.pack(array.tolist(), name), array.dtype == object]}
        key, _ = self._seen.setdefault(id(array), (str(len(self._seen)), array))
        self.arrays[key] = np.ascontiguousarray(array)
        return {"array": key}


def _state(value: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The constructor's arguments, and the attributes set since."""
    if isinstance(value, BaseEstimator):
        arguments = value.get_params(deep=False)
        return arguments, {k: v for k, v in vars(value).items() if k not in arguments}
    fields = [field for field in dataclasses.fields(value) if field.metadata.get("saved", True)]
    return {field.name: getattr(value, field.name) for field in fields}, {}


def _unpack(node: Any, arrays: dict[str, Array], code: dict[str, Any]) -> Any:
    def fields(packed: dict[str, Any]) -> dict[str, Any]:
        return {name: _unpack(value, arrays, code) for name, value in packed.items()}

    if isinstance(node, list):
        return [_unpack(item, arrays, code) for item in node]
    if not isinstance(node, dict):
        return node
    ((kind, content),) = node.items()
    match kind:
        case "float":
            return float(content)
        case "tuple":
            return tuple(_unpack(content, arrays, code))
        case "dict":
            return fields(content)
        case "array":
            return arrays[content]
        case "text":
            return np.array(_unpack(content[0], arrays, code), object if content[1] else None)
        case "code":
            return code[content]
        case "random":
            state = np.random.RandomState()
            state.set_state(_unpack(content, arrays, code))
            return state
        case "sparse":
            *parts, shape = _unpack(content, arrays, code)
            matrix = sp.csr_array(tuple(parts), shape=shape)
            matrix.check_format()
            return matrix
        case "object" if content[0] in SAVEABLE:
            value = SAVEABLE[content[0]](**fields(content[1]))
            if any(name.startswith("__") or hasattr(value, name) for name in content[2]):
                raise ValueError(f"it would overwrite a part of {content[0]}")
            vars(value).update(fields(content[2]))
            return value
    raise ValueError(f"it names an unknown kind of object ({str(content)[:40]})")
