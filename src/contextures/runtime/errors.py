"""The error that users see, and the pieces that its messages are made of."""

import importlib
from collections.abc import Collection, Iterable, Mapping
from contextlib import AbstractContextManager
from contextvars import ContextVar
from difflib import get_close_matches
from types import ModuleType
from typing import Any

from contextures.runtime.scope import setting

_MOST_SUGGESTED_NAMES = 30  # more would bury the message

_flags: ContextVar[Mapping[str, str] | None] = ContextVar("flags", default=None)


class DeviceMemoryError(MemoryError):
    """A GPU is full, which the budget for the host's memory cannot help."""


class InputError(ValueError):
    """Data or settings that cannot be used. The message names the cause and the remedy."""


def naming_flags(flags: Mapping[str, str] | None) -> AbstractContextManager[None]:
    """Make the messages raised inside name `flags[argument]` in place of Python's argument."""
    return setting(_flags, flags)


def current_flags() -> Mapping[str, str] | None:
    """Return the flags that messages name now, or None if they name Python's arguments."""
    return _flags.get()


def argument(python: str) -> str:
    """Return what the user calls a setting: as in Python, or by its flag on the command line.

    `python` is an argument's name, such as "n_components", or an argument with its value, such
    as "scale=False".
    """
    return (_flags.get() or {}).get(python, python)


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
            f"This needs {error.name}, which is not installed. In your copy of contextures, "
            f'run: pip install ".[{extra}]"'
        ) from error
