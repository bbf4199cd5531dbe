"""Compiled loops on plain arrays: hashing rows, picking the smallest values, and sparse graphs."""

from functools import partial
from typing import Any

import numpy as np

from contextures.runtime import lanes
from contextures.runtime.compiled import compiled, part_of_compiled, without_allocation
from contextures.runtime.types import Array

MOST_TIES = 1024  # rows kept beyond the k-th, when that many are tied with it
_MOST_UNCOMPILED_WORDS = 100_000  # NumPy hashes these in a millisecond


def hash_rows(words: Array) -> Array:
    """A 64-bit hash of each row of unsigned words."""
    if words.size <= _MOST_UNCOMPILED_WORDS:
        places = np.arange(1, words.shape[1] + 1, dtype=np.uint64)
        return np.asarray(_mixed(words, places).sum(axis=1))
    out = np.empty(len(words), np.uint64)
    _hash_rows(words, out)
    return out


@compiled
def _hash_rows(words: Array, out: Array) -> None:
    for i in range(len(words)):
        total = np.uint64(0)
        row = words[i]
        for j in range(len(row)):
            total += _mixed(np.uint64(row[j]), np.uint64(j + 1))
        out[i] = total


@part_of_compiled
def _mixed(word: Any, place: Any) -> Any:
    """SplitMix64, of numbers or of arrays."""
    z = word + place * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@part_of_compiled
def _lane_minima(values: Array, lanes: int) -> Array:
    """For each i below `lanes`, the least of values[i::lanes]."""
    least = values[:lanes].copy()
    for start in range(lanes, len(values), lanes):
        part = values[start : start + lanes]
        for i in range(len(part)):
            least[i] = min(part[i], least[i])
    return least


@compiled
def cutoff(values: Array, count: int, ceiling: float) -> float:
    """A value that at least `count` of `values`, and few more, do not exceed.

    `ceiling` is a value known to be high enough, or infinity.
    """
    lanes = 16 * (count // 4 + 1)
    if len(values) >= 4 * lanes:  # few of the smallest share a lane, so the lanes' minima will do
        values = _lane_minima(values, lanes)
    return bisected_cutoff(values, count, ceiling)


@part_of_compiled
def bisected_cutoff(values: Array, count: int, ceiling: float) -> float:
    """Bisection on a vectorised count is several times faster than a heap, and keeps ties whole."""
    low = high = values[0]
    for i in range(len(values)):
        low = min(low, values[i])
        high = max(high, values[i])
    share = np.float64(0.9 if ceiling < high else 0.25)
    high = min(high, ceiling)
    for _ in range(60):
        middle = values.dtype.type(low + share * (high - low))
        if middle >= high:
            break
        below = np.int32(0)
        for i in range(len(values)):
            below = np.int32(below + (values[i] <= middle))
        if below >= count:
            high = middle
            if below <= count + count // 8 + 1:
                break
        elif middle == low:
            break
        else:
            low, share = middle, np.float64(0.5)
    return float(high)


@compiled
def gather(values: Array, bound: float, out: Array) -> int:
    """Write the positions of the values up to `bound` into `out`, and return their number."""
    found = 0
    for i in range(len(values)):
        out[found] = i
        found += values[i] <= bound
    return found


@compiled
def append(store: Array, used: int, more: Array) -> Array:
    """`store`, grown if need be, with `more` written from position `used`."""
    if used + len(more) > len(store):
        grown = np.empty(2 * (used + len(more)), store.dtype)
        for i in range(used):
            grown[i] = store[i]
        store = grown
    for i in range(len(more)):
        store[used + i] = more[i]
    return store


@compiled
def pick_smallest(values: Array, count: int, slack: Array) -> tuple[Array, Array]:
    lengths = np.empty(len(values), np.int64)
    columns = np.empty(2 * len(values) * count, np.int32)
    picked = np.empty(values.shape[1] + 1, np.int32)
    used = 0
    for i in range(len(values)):
        found = gather(values[i], cutoff(values[i], count, np.inf) + slack[i], picked)
        columns = append(columns, used, picked[:found])
        lengths[i] = found
        used += found
    return lengths, columns[:used]


def lowest_linked(starts: Array, columns: Array) -> Array:
    """For each row of a square CSR matrix, the lowest row that a path of links joins it to.

    SciPy's `connected_components` would copy and transpose the matrix first.
    """
    lowest = np.arange(len(starts) - 1, dtype=columns.dtype)
    _join_linked(starts, columns, lowest)
    return lowest


@compiled
def _join_linked(starts: Array, columns: Array, lowest: Array) -> None:
    for row in range(len(lowest)):
        for at in range(starts[row], starts[row + 1]):
            a, b = lowest[row], lowest[columns[at]]
            while a != b:
                a, b = min(a, b), max(a, b)
                lowest[b], b = min(a, lowest[b]), a if lowest[b] == b else lowest[b]
    for row in range(len(lowest)):
        lowest[row] = lowest[lowest[row]]


@without_allocation
def _step_of_lanes(
    zero: Any,
    first: int,
    columns: Array,
    weights: Array,
    source: Array,
    factors: Array,
    current: Array,
    out: Array,
) -> None:
    """One row of `sparse_step`, in as many columns from `first` as `zero` has lanes."""
    total = zero
    for link in range(len(columns)):
        linked = lanes.load(zero, source, columns[link] * len(out) + first)
        total = lanes.plus_product(total, linked, weights[link])
    total = lanes.plus_product(zero, total, factors[0])
    if factors[2] != 0:
        total = lanes.plus_product(total, lanes.load(zero, current, first), factors[1])
        total = lanes.plus_product(total, lanes.load(zero, out, first), factors[2])
    lanes.store(total, out, first)


@partial(compiled, _nrt=False)
def sparse_step(
    starts: Array,
    columns: Array,
    weights: Array,
    source: Array,
    factors: Array,
    current: Array,
    out: Array,
) -> None:
    """out = a·(M @ source) + b·current + c·out for a block of CSR rows, with factors (a, b, c)."""
    width = source.shape[1]
    for i in range(len(out)):
        linked, by = columns[starts[i] : starts[i + 1]], weights[starts[i] : starts[i + 1]]
        row, now = out[i], current[i]
        for first in range(0, width - width % 64, 64):
            _step_of_lanes(lanes.zeros(out, 64), first, linked, by, source, factors, now, row)
        for first in range(width - width % 64, width - width % 16, 16):
            _step_of_lanes(lanes.zeros(out, 16), first, linked, by, source, factors, now, row)
        for first in range(width - width % 16, width):
            _step_of_lanes(lanes.zeros(out, 1), first, linked, by, source, factors, now, row)
