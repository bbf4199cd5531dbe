"""Round thresholds for a column of numbers, dates or times, and the words for what lies between."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from contextures.data.cells.units import CURRENCY

_SIGNS_AROUND = re.compile(rf"[-(]?({CURRENCY} ?)?[-\d.,' ]*\d( ?[^\d\s)]+)?\)?")
_CELLS_FOR_SPELLING = 200
_MOST_DIGITS = 15
_FIRST_TO_GROUP = 10_000  # smaller numbers, such as years, get no mark between thousands
_SECONDS_A_DAY = 86_400


@dataclass(frozen=True)
class Threshold:
    """`digits` says how far it is from round."""

    value: float
    text: str
    digits: float


class Scale(ABC):
    """How a column's values are rounded and put in words."""

    @abstractmethod
    def threshold(self, low: float, high: float) -> Threshold:
        """Return the roundest threshold that parts two values."""

    @abstractmethod
    def words(self, above: Threshold | None, below: Threshold | None) -> str:
        """Describe the values that lie `above` one threshold and `below` another."""


@dataclass(frozen=True)
class NumberScale(Scale):
    """Numbers as their cells have them, with what stands `before` and `after` each."""

    before: str = ""
    after: str = ""
    decimal: str = "."

    @classmethod
    def like(cls, cells: pd.Series, decimal: str | None, unit: str | None) -> "NumberScale":
        """Take the signs that most `cells` have. A `unit` is the one that the values are in."""
        matches = map(_SIGNS_AROUND.fullmatch, cells.iloc[:_CELLS_FOR_SPELLING])
        signs = Counter(match.groups("") for match in matches if match).most_common()
        for (before, after), _ in signs:
            if unit is None or after.strip().lower() in (unit, unit + "s"):
                return cls(before, after, decimal or ".")
        before = signs[0][0][0] if signs else ""
        return cls(before, f" {unit}" if unit else "", decimal or ".")

    def threshold(self, low: float, high: float) -> Threshold:
        """A value that equals the threshold lies below it."""
        if low <= 0 < high:
            return Threshold(0, self.spelt(0), 0)
        largest = int(np.floor(np.log10(max(abs(low), abs(high)))))
        for digits in np.arange(1, _MOST_DIGITS, 0.5):
            step = 10.0 ** (largest + 1 - int(digits)) / (2 if digits % 1 else 1)
            middle = round((low / 2 + high / 2) / step)
            for multiple in (middle, middle - 1):
                value = float(f"{multiple * step:.{_MOST_DIGITS}g}")
                if low <= value < high:
                    return Threshold(value, self.spelt(value), digits)
        return Threshold(low, self.spelt(low), _MOST_DIGITS)

    def words(self, above: Threshold | None, below: Threshold | None) -> str:
        over = [f"over {above.text}"] if above else []
        up_to = [f"up to {below.text}"] if below else []
        return " and ".join(over + up_to)

    def spelt(self, value: float) -> str:
        value = 100 * value if self.after.strip() == "%" else value
        text = f"{abs(value):{',' if abs(value) >= _FIRST_TO_GROUP else ''}.{_MOST_DIGITS}g}"
        if self.decimal == ",":
            text = text.translate(str.maketrans(",.", ".,"))
        return f"{'-' if value < 0 else ''}{self.before}{text}{self.after}"


@dataclass(frozen=True)
class Times(Scale):
    """Days since 1970, or parts of a day. `forms` has NumPy's units, from the roundest on."""

    forms: tuple[tuple[str, str], ...]

    def threshold(self, low: float, high: float) -> Threshold:
        """A value that equals the moment that is named lies above the threshold."""
        first, middle, last = (
            np.datetime64(round(days * _SECONDS_A_DAY), "s")
            for days in (low, (low + high) / 2, high)
        )
        for digits, (unit, form) in enumerate(self.forms):
            start = middle.astype(f"datetime64[{unit}]")
            for moment in (start, start + 1):
                if first < moment <= last:
                    return _at(moment, form, digits)
        return _at(last, self.forms[-1][1], len(self.forms))

    def words(self, above: Threshold | None, below: Threshold | None) -> str:
        if above and not below:
            return f"from {above.text} on"
        since = [f"from {above.text}"] if above else []
        before = [f"before {below.text}"] if below else []
        return " and ".join(since + before)


DATES = Times((("Y", "%Y"), ("M", "%B %Y"), ("D", "%Y-%m-%d"), ("m", "%Y-%m-%d %H:%M")))
TIMES_OF_DAY = Times((("h", "%H:%M"), ("15m", "%H:%M"), ("m", "%H:%M"), ("s", "%H:%M:%S")))


def _at(moment: np.datetime64, form: str, digits: int) -> Threshold:
    moment = moment.astype("datetime64[s]")
    just_before = (moment.astype(np.int64) - 0.5) / _SECONDS_A_DAY
    return Threshold(just_before, pd.Timestamp(moment).strftime(form), digits)
