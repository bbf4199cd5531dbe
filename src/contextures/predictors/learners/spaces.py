"""Spaces in which rows have unit length, so that an inner product is a cosine."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from contextures.core.maps import RowMap, WeightedSum, affine
from contextures.runtime.types import Array, Matrix, inner_products


@dataclass(frozen=True)
class UnitBlock:
    """A map from prepared rows to unit vectors, and its values on a space's pool of rows."""

    function: RowMap
    rows: Matrix


@dataclass(frozen=True)
class CosineSpace:
    """Blocks side by side, which weigh alike. A direction in it is a list with a part for each.

    The `pool` holds the numbers of the input rows that the blocks have values for, in order. They
    are all the labelled rows and some others.
    """

    name: str
    blocks: list[UnitBlock]
    pool: Array

    def positions(self, input_rows: Array) -> Array:
        return np.searchsorted(self.pool, input_rows)

    def only(self, positions: Array) -> "CosineSpace":
        blocks = [UnitBlock(block.function, block.rows[positions]) for block in self.blocks]
        return CosineSpace(self.name, blocks, self.pool[positions])

    def gram(self, positions: Array) -> Array:
        """Return the inner products among some of the pool's rows, with about 1 on the diagonal."""
        rows = [block.rows[positions] for block in self.blocks]
        grams = np.array([inner_products(each, each) for each in rows], np.float64)
        return np.asarray(grams.mean(axis=0))

    def combine(self, weights: Array, positions: Array | slice = slice(None)) -> list[Array]:
        """Return a direction for each column of `weights`: the sum of rows under those weights."""
        return [
            _at(block.rows, positions).T @ weights.astype(block.rows.dtype) for block in self.blocks
        ]

    def scores(self, directions: list[Array], positions: Array | slice = slice(None)) -> Array:
        """Return the inner products of some of the pool's rows with the directions."""
        pairs = zip(self.blocks, directions, strict=True)
        return np.mean([_at(block.rows, positions) @ part for block, part in pairs], axis=0)

    def function(self, directions: list[Array]) -> RowMap:
        """Return the same as a function of any prepared rows."""
        pairs = zip(self.blocks, directions, strict=True)
        parts: list[RowMap] = [affine(block.function, part) for block, part in pairs]
        return WeightedSum(parts, np.full(len(parts), 1 / len(parts)))


def _at(rows: Matrix, positions: Array | slice) -> Any:
    """Select rows, without the copy that a sparse matrix makes of a slice of everything."""
    return rows if isinstance(positions, slice) else rows[positions]
