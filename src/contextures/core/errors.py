"""The error and the warning that users see, and checks shared by many arguments."""

import importlib
import math
import numbers
import warnings
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from types import ModuleType
from typing import Any


class InputError(ValueError):
    """Data or settings that cannot be used. The message names the cause and the remedy."""


class ContextureWarning(UserWarning):
    """The work went on, but its result differs from what was asked for or expected."""

    #: For a warning that counts cases: its text before the count, and the count.
    subject: str | None = None
    count = 0


def notify(message: str) -> None:
    warnings.warn(message, ContextureWarning, stacklevel=3)


def notify_count(subject: str, count: int, rest: str) -> None:
    """Warn "subject: count rest", so that the counts of several chunks can be added up."""
    warning = ContextureWarning(f"{subject}: {count:,} {rest}")
    warning.subject, warning.count = subject, count
    warnings.warn(warning, stacklevel=3)


def merged(notices: Iterable[ContextureWarning]) -> list[str]:
    """Each warning once, with the counts of those about one subject added up."""
    totals: dict[str, tuple[ContextureWarning, int]] = {}
    for notice in notices:
        key = notice.subject or str(notice)
        first, count = totals.get(key, (notice, 0))
        totals[key] = first, count + notice.count
    return [
        str(first).replace(f"{key}: {first.count:,}", f"{key}: {count:,}", 1)
        for key, (first, count) in totals.items()
    ]


def check_count(name: str, value: Any, least: int = 1, most: float = math.inf) -> int:
    whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not whole or not least <= value <= most:
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}.")
    return int(value)


def check_positive(name: str, value: Any) -> float:
    if not _is_number(value) or value <= 0:
        raise InputError(f"{name} must be a positive number, not {value!r}.")
    return float(value)


def check_between(name: str, value: Any, low: float = 0, high: float = 1) -> float:
    if not _is_number(value) or not low <= value <= high:
        span = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{name} must be a number {span}, not {value!r}.")
    return float(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}; not {value!r}.")
    return value


def listing(items: Iterable[Any], most: int = 5) -> str:
    """The first few items, quoted, with a count of the rest."""
    shown = [repr(item.item() if hasattr(item, "item") else item) for item in items]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def suggestion(name: str, known: Collection[str]) -> str:
    """A sentence that offers the closest known name, or else lists the known ones."""
    close = get_close_matches(name, known, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"It has {listing(known, 30)}."


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {error.name}, which is not installed. In your copy of contextures, "
            f'run: pip install ".[{extra}]"'
        ) from error
