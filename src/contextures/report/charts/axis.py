"""An axis: its range, its ticks and their names."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from contextures.runtime.types import Array

_PADDING = 0.05  # of the range, at each free end
_MOST_STEPS = 7  # between ticks
_ROUND_STEPS = (1, 2, 5, 10)
_NARROWEST = 1e-12  # A range below this share of its values counts as one value.
# Outside these, ticks are named with an exponent.
_LEAST_PLAIN_STEP, _LARGEST_PLAIN = 1e-5, 1e7


@dataclass(frozen=True)
class Axis:
    """It runs from `start`, at the left or the bottom, to `end`. `ticks` names some values."""

    title: str
    start: float
    end: float
    ticks: dict[float, str]
    is_logarithmic: bool = False

    @classmethod
    def over(
        cls,
        values: ArrayLike,
        title: str,
        *,
        start: float | None = None,
        end: float | None = None,
        in_percent: bool = False,
        is_count: bool = False,
    ) -> "Axis":
        """Cover the `values`, as far as `start` and `end` are not given."""
        fixed = [each for each in (start, end) if each is not None]
        low, high = _padded_range(np.append(values, fixed))
        start = low if start is None else start
        end = high if end is None or end <= start else end
        step = _round_step(end - start)
        step = max(step, 1) if is_count else step
        numbers = range(math.ceil(start / step), math.floor(end / step) + 1)
        places = [number * step for number in numbers]
        if in_percent:
            names = [f"{name}%" for name in _names([100 * each for each in places], 100 * step)]
        else:
            names = _names(places, step)
        return cls(title, start, end, dict(zip(places, names, strict=True)))

    @classmethod
    def of_counts(cls, counts: Iterable[int], title: str) -> "Axis":
        """Return a logarithmic axis, with a tick at each of the `counts`."""
        ticks = {float(count): f"{count:,}" for count in sorted(counts)}
        low, high = _padded_range(np.log(list(ticks)))
        return cls(title, math.exp(low), math.exp(high), ticks, is_logarithmic=True)

    @classmethod
    def doubling(cls, counts: Sequence[int], title: str) -> "Axis":
        """Return a logarithmic axis over the `counts`, with a tick at each power of two."""
        span = cls.of_counts(counts, title)
        powers = (2**power for power in range(int(span.end).bit_length()))
        ticks = {float(power): f"{power:,}" for power in powers if power >= span.start}
        return cls(title, span.start, span.end, ticks or span.ticks, is_logarithmic=True)

    @classmethod
    def of_names(cls, names: Sequence[str], title: str = "", downwards: bool = False) -> "Axis":
        """Give the first name the place 0, the next 1, and so on."""
        ends = -0.5, max(len(names), 1) - 0.5
        start, end = ends[::-1] if downwards else ends
        return cls(title, start, end, dict(enumerate(names)))

    def shares(self, values: ArrayLike) -> Array:
        """Return how far along it each value lies: 0 at its start, and 1 at its end."""
        scale = np.log if self.is_logarithmic else np.positive
        start, end = scale(self.start), scale(self.end)
        return (scale(np.array(values, float, ndmin=1)) - start) / (end - start)


def _padded_range(values: Array) -> tuple[float, float]:
    finite = np.array(values, float)
    finite = finite[np.isfinite(finite)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
    size = max(abs(low), abs(high))
    width = high - low if high - low > _NARROWEST * size else size or 1.0
    return low - _PADDING * width, high + _PADDING * width


def _round_step(width: float) -> float:
    least = width / _MOST_STEPS
    unit = 10.0 ** math.floor(math.log10(least))
    return next(factor * unit for factor in _ROUND_STEPS if factor * unit >= least)


def _names(places: list[float], step: float) -> list[str]:
    """Write each with just the digits that tell it from the next."""
    last_digit = math.floor(round(math.log10(step), 6))
    largest = max(map(abs, [step, *places]))
    if step >= _LEAST_PLAIN_STEP and largest < _LARGEST_PLAIN:
        names = [f"{place:,.{max(0, -last_digit)}f}" for place in places]
    else:
        decimals = max(0, math.floor(math.log10(largest)) - last_digit)
        names = [f"{place:.{decimals}e}" if place else "0" for place in places]
    return [name.replace("-", "−") for name in names]
