"""Writing a target's amounts and shares with the digits that tell them apart."""

import math
from collections.abc import Callable

import numpy as np

from contextures.runtime.types import Array

_DIGITS_OF_THE_SPREAD = 3
# Beyond these, an exponent is easier to read than a row of zeros.
_MOST_DECIMALS = 9
_LARGEST_WRITTEN_OUT = 1e15
_DIGITS_WITH_AN_EXPONENT = 6


def decimals_for(values: Array) -> int:
    """Count the decimals that show three digits of the usual spread, which outliers do not move."""
    lower, upper = np.quantile(values, [0.25, 0.75])
    spread = upper - lower or values.std() or abs(lower) or 1.0
    return max(0, _DIGITS_OF_THE_SPREAD - 1 - math.floor(math.log10(spread)))


def amount_text(value: float, decimals: int | None) -> str:
    if decimals is None or decimals > _MOST_DECIMALS or abs(value) >= _LARGEST_WRITTEN_OUT:
        return f"{value:.{_DIGITS_WITH_AN_EXPONENT}g}"
    return f"{round(value, decimals) + 0.0:,.{decimals}f}"


def share_text(value: float, low: float, high: float, shown: Callable[[float], str]) -> str:
    """Write a share with its interval, or only the interval if the share lies at an end of it.

    There it is merely the least or the most that the labels allow, and no best guess.
    """
    estimate, least, most = map(shown, (value, low, high))
    if least != most and estimate in (least, most):
        return f"{least} to {most}"
    return f"{estimate} ({least} to {most})"
