"""What the user typed, as advice needs it, and which call is being answered."""

import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import chain, count
from os.path import lexists
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from contextures.runtime.scope import setting

#: New values, by the names of Python's arguments.
Changes = Mapping[str, Any]

#: What a command's output is called, when advice has to name it.
USUAL_OUTPUTS = {
    "fit": "run",
    "predict": "predictions.csv",
    "suggest": "batch.csv",
    "transform": "embedding.csv",
}
#: These commands take a fitted model before the data.
APPLYING = ("predict", "transform")


@dataclass(frozen=True)
class Also:
    """Values to add to those that the user gave: a list of them, or a dict."""

    values: list[Any] | dict[str, Any]


def also(*values: Any) -> Also:
    """Add these values, or the entries of one dict, to the user's own."""
    is_dict = len(values) == 1 and isinstance(values[0], dict)
    return Also(values[0] if is_dict else [_unwrapped(value) for value in values])


def _unwrapped(value: Any) -> Any:
    """NumPy's scalars would be spelt with their type."""
    return value.item() if hasattr(value, "item") else value


def changed(given: Any, change: Any) -> Any:
    """Return the value of an argument after a change."""
    if not isinstance(change, Also):
        return _unwrapped(change)
    if isinstance(change.values, dict):
        return {**(given or {}), **change.values}
    earlier = list(given or ()) if isinstance(given, list | tuple | None) else [given]
    return earlier + [value for value in change.values if value not in earlier]


def unused_name(name: str | Path, promised: Path | None = None) -> str:
    """Return `name` if it is free, and else the first free one like batch-2.csv.

    `promised` is an output that is yet to be written.
    """
    path = Path(name)
    stem = re.sub(r"-\d{1,3}$", "", path.stem)
    others = (path.with_name(f"{stem}-{number}{path.suffix}") for number in count(2))
    coming = (promised.resolve(), *promised.resolve().parents) if promised else ()
    candidates = chain([path], others)
    free = (each for each in candidates if not lexists(each) and each.resolve() not in coming)
    return str(next(free))


class Call:
    """A call from Python of which nothing is known, so that advice can only name arguments."""

    def name_of(self, argument: str) -> str:
        """Return what the user calls one of Python's arguments."""
        return argument

    def line_with(self, changes: Changes) -> str | None:
        """Return the whole call with these changes, or None if it cannot take them."""
        return None

    def in_words(self, changes: Changes) -> str:
        """Name the changes that the call cannot take, if the user can make them elsewhere."""
        return " and ".join(
            f"leave out {name}" if value is None else f"pass {name}={changed(None, value)!r}"
            for name, value in changes.items()
        )

    def again(self) -> "Call":
        """Return the call that can run after this one has written its output."""
        return self

    def followed_by(self, command: str, out: Path | None = None) -> "Call":
        """Return the call of another command on the same data, which writes `out` if given."""
        return self


UNKNOWN_CALL = Call()

_call: ContextVar[Call] = ContextVar("call", default=UNKNOWN_CALL)
#: The calls that made results, whose pages are rendered later. They are no part of what is saved.
_remembered: WeakKeyDictionary[Any, Call] = WeakKeyDictionary()


def calling(call: Call) -> AbstractContextManager[None]:
    """Make the advice that is given inside repeat this call."""
    return setting(_call, call)


def current_call() -> Call:
    return _call.get()


def remember_call(result: Any) -> None:
    _remembered[result] = current_call()


def call_behind(result: Any) -> Call:
    """Return the call that made a result. That of an unpickled one is unknown."""
    return _remembered.get(result, UNKNOWN_CALL)
