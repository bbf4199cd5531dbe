"""Numbers with units or marks: 1.2 kg, 19M, 10,000+, <0.8 and 2h 50m."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.runtime.types import Array

_MAGNITUDE = "magnitude"
_TIME = "time"
_DAY = 86_400
# The size of each unit within its family. Spellings are in lower case, and without a plural's s.
_FAMILIES: dict[str, dict[str, float]] = {
    _MAGNITUDE: {"": 1, "k": 1e3, "m": 1e6, "million": 1e6, "b": 1e9, "bn": 1e9, "billion": 1e9},
    _TIME: {
        **dict.fromkeys(["s", "sec", "second"], 1),
        **dict.fromkeys(["m", "min", "minute"], 60),
        **dict.fromkeys(["h", "hr", "hour"], 3600),
        **dict.fromkeys(["d", "day"], _DAY),
        **dict.fromkeys(["w", "wk", "week"], 7 * _DAY),
        **dict.fromkeys(["mo", "month"], 365.2425 / 12 * _DAY),
        **dict.fromkeys(["y", "yr", "year"], 365.2425 * _DAY),
        "ms": 1e-3,
    },
    "mass": {"mg": 1e-3, "g": 1, "kg": 1e3, "t": 1e6, "oz": 28.349523125, "lb": 453.59237},
    "length": {
        "mm": 1e-3, "cm": 0.01, "m": 1, "km": 1e3, "in": 0.0254, "ft": 0.3048, "mi": 1609.344,
    },
    "volume": {"ml": 1e-3, "cl": 0.01, "l": 1},
    "bytes": {"b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12},
}  # fmt: skip
#: Signs and codes of money, which stand before the number.
CURRENCY = "(?:[$€£¥₹₩₽₺₪₫₦฿]|R\\$|Rs\\.?|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD)"
_AMOUNT = r"[+-]?[$€£¥]? ?\d(?:[\d.,' ]*\d)?"
#: One amount, perhaps with a mark of comparison before it and a unit after it.
MEASURED = rf"^[<>≤≥~]?=? ?{CURRENCY}? ?({_AMOUNT})\+? ?([^\d\s.,:+-][^\d\s+]{{0,9}}?[23]?)?\.?\+?$"
_TIME_PART = re.compile(r"(\d+(?:\.\d+)?) ?([a-z]+),? ?")
_STOPWATCH = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d))?(\.\d+)?$")


@dataclass(frozen=True)
class Amounts:
    """Each cell's number and its unit, or NaN and None where it is no single amount."""

    text: pd.Series
    numbers: Array
    units: pd.Series

    @classmethod
    def of(cls, text: pd.Series, decimal: str | None) -> "Amounts":
        parts = text.astype(object).str.extract(MEASURED)
        numbers = cells.parse_numbers(parts[0].fillna("").astype("string[pyarrow]"), decimal)
        units = parts[1].fillna("").map(_plain_unit).where(~np.isnan(numbers), None)
        return cls(text, numbers, units)

    def best_scale(self, counts: Array) -> tuple[str, str]:
        """Return the family that reads most cells, or "" for a unit unknown to us; and the unit."""
        totals = pd.Series(counts).groupby(self.units.to_numpy()).sum()
        usual = str(totals.idxmax()) if len(totals) else "s"
        scales = [(_MAGNITUDE, "")]
        scales += [(family, usual) for family, sizes in _FAMILIES.items() if usual in sizes]
        scales += [(_TIME, "s"), ("", usual)]
        # On a tie the first wins, so a column of plain numbers gets no unit.
        return max(scales, key=lambda scale: counts @ ~np.isnan(self.measured_in(*scale)))

    def measured_in(self, family: str, unit: str) -> Array:
        """Return the cells in `unit`, with NaN for those of another family."""
        sizes = _FAMILIES.get(family, {unit: 1.0})
        sizes = {"": sizes[unit]} | sizes  # a bare number is in the column's own unit
        values = self.numbers * self.units.map(sizes).to_numpy(float)
        if family == _TIME:
            unread = np.isnan(values)
            values[unread] = [_seconds(cell) for cell in self.text[unread]]
        return values / sizes[unit]


def _plain_unit(unit: str) -> str:
    unit = unit.lower()
    return unit.removesuffix("s") if len(unit) > 2 else unit


def _seconds(cell: str) -> float:
    """Read a duration such as 2h 50m, PT2H50M, 26:10:00 or "1 day, 2:03:00". Else give NaN."""
    rest = cell.lower()
    if re.fullmatch(r"p(\d+d)?(t[\d.hms]+)?", rest):
        rest = rest[1:].replace("t", "")
    parts = []
    if watch := _STOPWATCH.search(rest):
        first, second, third, fraction = watch.groups()
        whole = 60 * int(first) + int(second)  # two fields are minutes and seconds
        parts.append((60 * whole + int(third) if third else whole) + float(fraction or 0))
        rest = rest[: watch.start()]
    if _TIME_PART.sub("", rest):
        return np.nan
    for number, unit in _TIME_PART.findall(rest):
        parts.append(float(number) * _FAMILIES[_TIME].get(_plain_unit(unit), np.nan))
    return sum(parts) if parts else np.nan
