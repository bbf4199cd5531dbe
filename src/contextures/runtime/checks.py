"""Checks that many arguments share. Each returns the value, or raises an `InputError`."""

import math
import numbers
from collections.abc import Collection
from typing import Any

from contextures.runtime.errors import InputError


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


def check_share(name: str, value: Any) -> float:
    if not _is_number(value) or not 0 < value < 1:
        raise InputError(f"{name} must lie between 0 and 1, such as 0.9, not {value!r}.")
    return float(value)
