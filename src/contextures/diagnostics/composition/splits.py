"""Holding out whole combinations."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from contextures.diagnostics.composition.design import Design
from contextures.diagnostics.composition.factors import Factors
from contextures.runtime.checks import check_count
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array

_FOLDS = 4


class CombinationSplit(BaseCrossValidator):
    """The (n, k) split of two factors: cell (i, j) trains if (i − j) mod n < k, and else tests.

    Values are numbered in sorted order, and n is the smaller number of them. The factors are
    `groups`, or else `y`. Each of the `n_splits` shifts the band by one.
    """

    def __init__(self, k: int = 2, n_splits: int = 1) -> None:
        self.k = k
        self.n_splits = n_splits

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        factors = Factors.of(y if groups is None else groups, plausible=False)
        if len(factors.names) != 2:
            raise InputError(f"The (n, k) split takes two factors, not {len(factors.names)}.")
        rows, n = factors.complete, int(factors.sizes.min())
        for shift in range(check_count("n_splits", self.n_splits, 1, n)):
            trains = _in_band(factors.codes[rows], n, check_count("k", self.k, 1, n - 1), shift)
            yield rows[trains], rows[~trains]


def _in_band(cells: Array, n: int, k: int, shift: int = 0) -> Array:
    return (cells[:, 0] - cells[:, 1] - shift) % n < k


def held_out_cells(design: Design, k: int | None) -> tuple[list[Array], int | None]:
    """For each split a mask of the cells to test, and k if it is the (n, k) split.

    That needs a full grid of two factors. Otherwise the cells are dealt into folds, and each is
    tested only if the other folds determine it.
    """
    sizes, count = design.factors.sizes, len(design.cells)
    banded = len(sizes) == 2 and count == math.prod(sizes.tolist())
    if k is not None and not banded:
        raise InputError("k needs two factors with rows in every combination. Leave it out.")
    if banded and (k is not None or sizes.min() > 2):
        k = check_count("k", 2 if k is None else k, 1, int(sizes.min()) - 1)
        return [~_in_band(design.cells, int(sizes.min()), k)], k
    fold, masks = np.random.default_rng(0).permutation(count) % _FOLDS, []
    for number in range(_FOLDS):
        tested = fold == number
        while tested.any():
            open_cells = np.flatnonzero(tested)[~design[~tested].determines(design.cells[tested])]
            if not len(open_cells):
                masks.append(tested)
                break
            tested[open_cells[: 1 + len(open_cells) // 8]] = False
    return masks, None
