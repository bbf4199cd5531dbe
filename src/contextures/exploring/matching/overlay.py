"""How much two pictures differ once one is laid over the other. A sound's picture is its spectrum.

The second picture is stretched and moved until it fits best, by the method of Lucas and Kanade.
Only the details count, so that a plain background or a change of light does not.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from contextures.runtime.compiled import compiled
from contextures.runtime.resources import blocks, parallel
from contextures.runtime.types import Array

#: Pictures are compared as grey squares with this many pixels a side.
SIDE = 32
# Details are what a blur of the second width removes from one of the first, in pixels.
_FINE_BLURS = (0.7, 2.5)
_COARSE_BLURS = (2.0, 6.0)
_COARSE_STEPS = 5
_FINE_STEPS = 3
_MOST_STRETCH = 0.25
_MOST_MOVE = 0.25  # of half the side
_PAIRS_AT_ONCE = 2000
_TINY = 1e-12


@dataclass(frozen=True, eq=False)
class Details:
    """The `fine` details of some pictures, and the `coarse` ones at half the size."""

    fine: Array
    coarse: Array

    @classmethod
    def of(cls, squares: Array) -> "Details":
        """`squares` has the shape (pictures, `SIDE`, `SIDE`)."""
        coarse = _details(squares, _COARSE_BLURS)
        halved = coarse.reshape(-1, SIDE // 2, 2, SIDE // 2, 2).mean(axis=(2, 4))
        return cls(_details(squares, _FINE_BLURS), halved)

    def outlines(self) -> Array:
        """Return a short row for each picture, which is near those of its copies."""
        small = self.coarse.reshape(-1, SIDE // 4, 2, SIDE // 4, 2).mean(axis=(2, 4))
        rows = small.reshape(len(small), -1)
        return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + _TINY)

    def differences(self, rows: Array, others: Array, most_drift: float = np.inf) -> Array:
        """Compare each picture with its line of `others`: 1 less the correlation of details.

        It is 1 if each juts out of the other by over `most_drift`, as no crop does.
        """
        first, second = np.repeat(rows, others.shape[1]), others.ravel().astype(np.int64)

        def of_block(at: slice) -> Array:
            return _differences(self.fine, self.coarse, first[at], second[at], most_drift)

        found = parallel(of_block, blocks(len(first), _PAIRS_AT_ONCE))
        return np.concatenate(found).reshape(others.shape)


def _details(squares: Array, blurs: tuple[float, float]) -> Array:
    narrow, wide = (gaussian_filter(squares, (0, blur, blur), output=np.float32) for blur in blurs)
    return narrow - wide


@compiled
def _differences(
    fine: Array, coarse: Array, first: Array, second: Array, most_drift: float
) -> Array:
    differences = np.empty(len(first))
    for pair in range(len(first)):
        one, other = first[pair], second[pair]
        placing = np.zeros(4)
        for _ in range(_COARSE_STEPS):
            _improve(coarse[one], coarse[other], placing)
        best = 0.0
        for _ in range(_FINE_STEPS):
            best = max(best, _improve(fine[one], fine[other], placing))
        # How far each of the four edges lies outside the fixed picture, in halves of its side.
        edges = np.concatenate((placing[::2] + placing[1::2], placing[::2] - placing[1::2]))
        drift = min(edges.max(), -edges.min())
        differences[pair] = 1 - best if drift <= most_drift else 1
    return differences


@compiled
def _improve(fixed: Array, moving: Array, placing: Array) -> float:
    """Return the correlation under a `placing`, and improve that by a step of Gauss and Newton.

    It holds the stretch and the move downwards, and then both to the right.
    """
    side = len(fixed)
    half = (side - 1) / 2
    # For each pixel: how its value changes with each part of the placing, and both its values.
    terms = np.zeros((6, side * side), np.float32)
    for row in range(1, side - 1):
        y = row + placing[0] * (row - half) + placing[1] * half
        for column in range(1, side - 1):
            x = column + placing[2] * (column - half) + placing[3] * half
            if not (0 <= y < side - 1 and 0 <= x < side - 1):
                continue
            top, left = int(y), int(x)
            upper = moving[top, left] + (x - left) * (moving[top, left + 1] - moving[top, left])
            lower = moving[top + 1, left] + (x - left) * (
                moving[top + 1, left + 1] - moving[top + 1, left]
            )
            downwards = (fixed[row + 1, column] - fixed[row - 1, column]) / 2
            rightwards = (fixed[row, column + 1] - fixed[row, column - 1]) / 2
            pixel = row * side + column
            terms[0, pixel] = downwards * (row - half)
            terms[1, pixel] = downwards * half
            terms[2, pixel] = rightwards * (column - half)
            terms[3, pixel] = rightwards * half
            terms[4, pixel] = fixed[row, column]
            terms[5, pixel] = upper + (y - top) * (lower - upper)
    sums = np.dot(terms, terms.T).astype(np.float64)
    if min(sums[4, 4], sums[5, 5]) < _TINY:
        return 0.0
    gain = np.sqrt(sums[4, 4] / sums[5, 5])
    steadied = sums[:4, :4] + 1e-3 * sums[4, 4] * np.eye(4)
    placing += np.linalg.solve(steadied, sums[:4, 4] - gain * sums[:4, 5])
    for part in range(4):
        limit = _MOST_MOVE if part % 2 else _MOST_STRETCH
        placing[part] = min(max(placing[part], -limit), limit)
    return float(sums[4, 5] / np.sqrt(sums[4, 4] * sums[5, 5]))
