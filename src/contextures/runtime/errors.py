"""The error that users see, and the pieces that its messages are made of."""

import importlib
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from types import ModuleType
from typing import Any

from contextures.runtime.advice import current_call

_MOST_SUGGESTED_NAMES = 30  # more would bury the message


class DeviceMemoryError(MemoryError):
    """A GPU is full, which the budget for the host's memory cannot help."""


class InputError(ValueError):
    """Data or settings that cannot be used. The message names the cause and the remedy."""


def argument(python: str) -> str:
    """Return what the user calls a setting: as in Python, or by its flag on the command line.

    `python` is an argument's name, such as "n_components", or an argument with its value, such
    as "scale=False". To tell the user what to run, see `runtime.advice`.
    """
    return current_call().name_of(python)


def listing(items: Iterable[Any], most: int = 5) -> str:
    """Quote the first `most` items, and count the rest."""
    plain = [item.item() if hasattr(item, "item") else item for item in items]
    shown = ", ".join(repr(item) for item in plain[:most])
    if len(plain) <= most:
        return shown
    return f"{shown} and {len(plain) - most:,} more"


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 row" or "2,000 rows"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def row_name(position: int) -> str:
    """Name a row by the number that the column `row` of every output gives it."""
    return f"row {position} (counting from 0)"


def suggestion(name: str, known: Collection[str], lead: str = "It has") -> str:
    """Return a sentence that offers the closest known name, or else lists them after `lead`."""
    close = get_close_matches(name, known, n=1)
    if close:
        return f"Did you mean {close[0]!r}?"
    return f"{lead} {listing(known, _MOST_SUGGESTED_NAMES)}."


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a library that comes with an optional `extra`, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {error.name}, which is not installed. Run: {install_command(extra)}"
        ) from error


def install_command(extra: str) -> str:
    """Name the extra's own libraries, since an install from a URL leaves no copy to run pip in."""
    from importlib import metadata  # it is slow to import

    try:
        requirements = metadata.requires("contextures") or []
    except metadata.PackageNotFoundError:  # it runs from a clone
        return f'pip install ".[{extra}]"'
    parts = (requirement.partition(";") for requirement in requirements)
    libraries = [f'"{library.strip()}"' for library, _, condition in parts if extra in condition]
    return " ".join(["pip install", *libraries])
