"""Contexts as text, such as `neighbors:k=30` or `convex(rbf:gamma=0.1,linear):weights=1/3`."""

import importlib
import inspect
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from contextures import contexts
from contextures.core.side import FromFile
from contextures.data.files.side import read_edges, read_pairs, read_side_matrix
from contextures.data.files.tables import Reading
from contextures.encoders.concatenation import Concatenation
from contextures.encoders.context_encoder import ContextEncoder
from contextures.encoders.spec_parser import NOT_IN_SPECS, parse_context
from contextures.encoders.stack import Stack
from contextures.runtime.errors import InputError, argument

MOST_CHARACTERS = 10_000
#: The contexts that need torch. They are imported only when named.
IMAGE_CONTEXTS = ("blur", "colour", "crop", "flip", "greyscale", "patch_mask")
_PLAIN_CLASSES = [*(getattr(contexts, name) for name in contexts.__all__), Concatenation, Stack]
_PLAIN_CONTEXTS = {cls.spec_name: cls for cls in _PLAIN_CLASSES}
_NAMES = [*_PLAIN_CONTEXTS, *IMAGE_CONTEXTS]
_MOST_LISTED_VALUES = 99  # a longer list is data, and not a setting
_READERS = {"matrix": read_side_matrix, "edges": read_edges, "pairs": read_pairs}


@dataclass(frozen=True)
class _Unread:
    """A file that a SPEC names, with its reader."""

    read: Callable[[Path, Reading, pd.Series | None], Any]
    path: str


def parse_spec(spec: str, ids: Any = None, reading: Reading | None = None) -> Any:
    """Build the context that a SPEC names. Files that it names are read now.

    Parameters
    ----------
    spec : str
        Such as "neighbors:k=30" or "convex(rbf:gamma=0.1,linear)".
    ids : array-like of shape (n_rows,), optional
        The rows' IDs. With them, an edge list names rows by ID and not by position.
    reading : Reading, optional
        How the files that it names are spelled. By default they are UTF-8.

    Returns
    -------
    Context, Concatenation or Stack

    Examples
    --------
    >>> from contextures import parse_spec
    >>> parse_spec("neighbors:k=15")
    Neighbors(n_neighbors=15)
    """
    context = outline_spec(spec)
    read_named_files(context, None if ids is None else pd.Series(ids), reading or Reading())
    return context


def outline_spec(spec: str) -> Any:
    """Build the context that a SPEC names, and leave its files to `read_named_files`."""
    if len(spec) > MOST_CHARACTERS:
        raise InputError(f"A SPEC may have at most {MOST_CHARACTERS:,} characters.")
    loaders = {kind: partial(_Unread, read) for kind, read in _READERS.items()}
    return parse_context(spec, _class_named, _NAMES, {"code": _imported, **loaders})


def read_named_files(context: Any, ids: pd.Series | None, reading: Reading) -> None:
    """Give an outlined context, and each of its parts, the contents of the files that it names."""
    parts = getattr(context, "contexts", None)
    for part in parts if isinstance(parts, list) else ():
        read_named_files(part, ids, reading)
    for name in getattr(context, "spec_files", ()):
        file = getattr(context, name, None)
        if isinstance(file, _Unread):
            values = file.read(Path(file.path).expanduser(), reading, ids)
            setattr(context, name, FromFile(file.path, values))


def format_spec(context: Any) -> str:
    """Write a context as the SPEC that `parse_spec` turns back into it.

    Parameters
    ----------
    context : Context, ContextEncoder or Concatenation
        Arrays and your own contexts have no SPEC, and are shown by their type in angle brackets.

    Returns
    -------
    str

    Examples
    --------
    >>> from contextures import format_spec
    >>> from contextures.contexts import RBF, Convolution, Neighbors
    >>> format_spec(Convolution([Neighbors(15), RBF(0.1)]))
    'convolve(neighbors:k=15,rbf:gamma=0.1)'
    """
    if isinstance(context, ContextEncoder):
        return format_spec(context.context or context.sole_context())
    name = getattr(context, "spec_name", "")
    if name not in _NAMES or _class_named(name) is not type(context):
        return f"<{type(context).__name__}>"
    if hasattr(context, "contexts"):
        name += f"({','.join(map(format_spec, context.contexts))})"
    options = _options(context)
    return f"{name}:{','.join(options)}" if options else name


def swept(context: Any) -> list[Any]:
    """Return `context` at each of its usual strengths."""
    if not getattr(context, "sweep", ()):
        raise InputError(
            f"{format_spec(context)} has no usual range. List values in {argument('contexts')}."
        )
    name, _ = context.strength
    return [clone(context).set_params(**{name: value}) for value in context.sweep]


def unused_name(name: str, taken: Collection[str]) -> str:
    """Mark a name that is taken, since contexts that differ only in their arrays print alike."""
    while name in taken:
        name += "′"
    return name


def _class_named(name: str) -> Any:
    if name in _PLAIN_CONTEXTS:
        return _PLAIN_CONTEXTS[name]
    from contextures.neural.images import AUGMENTATIONS

    return AUGMENTATIONS[name]


def _imported(name: str) -> Any:
    module, _, attribute = name.rpartition(".")
    try:
        return getattr(importlib.import_module(module), attribute)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise InputError(
            f"{name!r} cannot be imported ({error}). Write module.function, and put the module on "
            "PYTHONPATH."
        ) from error


def _options(context: Any) -> list[str]:
    """Write the arguments that differ from their defaults, and always the one of strength."""
    short = {name: alias for alias, name in context.spec_aliases.items() if alias != "file"}
    strength = getattr(context, "strength", None)
    options = []
    for name, parameter in inspect.signature(type(context)).parameters.items():
        value = getattr(context, name)
        if name in NOT_IN_SPECS or value is None:
            continue
        changed = type(value) is not type(parameter.default) or value != parameter.default
        if changed or (strength and name == strength[0]):
            options.append(f"{short.get(name, name)}={_text(value)}")
    return options


def _text(value: Any) -> str:
    if isinstance(value, FromFile):
        return f'"{value.path}"' if re.search(r"[,()]", value.path) else value.path
    if callable(value):
        module = getattr(value, "__module__", type(value).__module__)  # a ufunc may have none
        return f"{module}.{getattr(value, '__name__', '<function>')}"
    is_short = isinstance(value, list | tuple | np.ndarray) and len(value) <= _MOST_LISTED_VALUES
    if is_short and np.ndim(value) == 1:
        return "/".join(_text(item) for item in value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float | str | np.generic):
        return str(value)
    return f"<{type(value).__name__}>"
