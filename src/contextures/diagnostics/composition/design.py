"""What the seen combinations determine, and which to collect next.

With M the indicator rows of the seen cells, an additive embedding is determined at a cell exactly
if that cell's row lies in the row space of M.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from contextures.diagnostics.composition.factors import Factors
from contextures.runtime.checks import check_count
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array

MOST_CANDIDATES = 100_000  # A grid of more cells is not listed in full, but sampled.
_SAMPLED_CANDIDATES = 20_000
_MOST_SUGGESTIONS = 1000

RANK_TOLERANCE = 1e-11  # An eigenvalue of MᵀM below this share of the largest counts as zero.
_IN_ROW_SPACE = 1e-9  # A cell is determined if its squared length in the null space is less.
_RIDGE = 1e-5  # Gives an undetermined direction a large variance in place of an infinite one.
_TIE = 1e-9  # Gains within this share tie, so that rounding does not choose between them.


@dataclass(frozen=True, eq=False)
class Design:
    """The combinations that were seen.

    Attributes
    ----------
    factors : Factors
        The factors and their values.
    cells : ndarray of shape (cells, factors)
        The codes of the seen combinations.
    counts : ndarray of shape (cells,)
        The number of rows in each.
    """

    factors: Factors
    cells: Array
    counts: Array

    @classmethod
    def of(cls, factors: Factors) -> "Design":
        """Return the design of the rows that have a label for every factor."""
        cells, _, counts = factors.cells
        return cls(factors, cells, counts)

    def __getitem__(self, chosen: Any) -> "Design":
        return Design(self.factors, self.cells[chosen], self.counts[chosen])

    @property
    def weights(self) -> Array:
        """Each cell's weight: 1, or proportionally less if it has fewer rows than the median."""
        return np.minimum(self.counts / np.median(self.counts), 1)

    @cached_property
    def gram(self) -> Array:
        """MᵀM, with each cell weighted."""
        M = self.factors.indicators(self.cells)
        return (M.T @ (M * self.weights[:, None])).toarray()

    @cached_property
    def _null(self) -> Array:
        """An orthonormal basis of the null space of M, as columns."""
        M = self.factors.indicators(self.cells)
        values, vectors = np.linalg.eigh((M.T @ M).toarray())
        return vectors[:, values < RANK_TOLERANCE * values.max(initial=1)]

    @property
    def rank(self) -> int:
        """The rank of M."""
        return len(self._null) - self._null.shape[1]

    @property
    def deficit(self) -> int:
        """The fewest further cells that would identify every factor."""
        # Even a full grid leaves factors − 1 null directions: a constant can move between factors.
        return self._null.shape[1] - len(self.factors.sizes) + 1

    @cached_property
    def inverse(self) -> Array:
        """The pseudo-inverse of `gram`."""
        null = self._null @ self._null.T
        return np.linalg.inv(self.gram + null) - null

    def determines(self, cells: Array) -> Array:
        """Tell for each of the `cells` whether the seen ones fix an additive embedding there."""
        return self._quadratic(self._null @ self._null.T, cells) < _IN_ROW_SPACE

    def _quadratic(self, A: Array, cells: Array) -> Array:
        """Return mᵀAm for the indicator row m of each cell."""
        places = self.factors.places(cells).T
        return np.sum([A[a, b] for a in places for b in places], axis=0)

    @cached_property
    def missing(self) -> Array:
        """All unseen cells; or if those are very many, some that span the same space."""
        sizes = self.factors.sizes.tolist()
        if math.prod(sizes) <= MOST_CANDIDATES:
            cells = np.indices(sizes).reshape(len(sizes), -1).T
        else:
            # The cells that differ from one seen cell in a single factor span the whole grid.
            star = np.repeat(self.cells[:1], sum(sizes), axis=0)
            for j, span in enumerate(self.factors.spans):
                star[span, j] = np.arange(sizes[j])
            drawn = np.random.default_rng(0).integers(sizes, size=(_SAMPLED_CANDIDATES, len(sizes)))
            cells = np.unique(np.vstack([star, drawn]), axis=0)
        seen = pd.MultiIndex.from_arrays(cells.T).isin(pd.MultiIndex.from_arrays(self.cells.T))
        return cells[~seen]

    def suggestions(self, more: int) -> list[tuple[Array, bool, float]]:
        """List the cells to collect, as (codes, whether needed, share of the variance removed).

        The needed ones come first, and then up to `more`. Each is the one that most lowers the
        summed variance of the centred factor vectors.
        """
        suggested = []
        cells = self.missing
        null = self._null @ self._null.T
        covariance = np.linalg.inv(self.gram + _RIDGE * np.eye(len(null)))
        for step in range(min(self.deficit + more, len(cells))):
            centred = self.factors.centred(covariance)
            leverage = self._quadratic(covariance, cells)
            gains = self._quadratic(centred.T @ centred, cells) / (1 + leverage)
            needed = step < self.deficit
            if needed:  # A cell that is already determined identifies nothing new.
                gains[self._quadratic(null, cells) < _IN_ROW_SPACE] = -np.inf
            best = int(np.argmax(gains >= gains.max() * (1 - _TIE)))
            suggested.append((cells[best], needed, float(gains[best] / np.trace(centred))))

            # Count that cell as seen, by updates of rank one.
            places = self.factors.places(cells[best])
            cells = np.delete(cells, best, axis=0)
            u = covariance[:, places].sum(axis=1)
            covariance = covariance - np.outer(u, u) / (1 + u[places].sum())
            if needed:
                v = null[:, places].sum(axis=1)
                null = null - np.outer(v, v) / v[places].sum()
        return suggested


def is_determined(seen: Any, combinations: Any) -> Array:
    """Tell at which combinations an additive embedding is fixed by the ones that were seen.

    Parameters
    ----------
    seen : DataFrame or array-like of shape (n, factors)
        The combinations that were seen. They may repeat.
    combinations : DataFrame or array-like of shape (m, factors)
        The combinations to ask about, without gaps, and with the factors in the same order.

    Returns
    -------
    ndarray of bool of shape (m,)
        Whether each is determined.
    """
    seen = pd.DataFrame(np.asarray(seen, object))
    combinations = pd.DataFrame(np.asarray(combinations, object))
    if seen.shape[1] != combinations.shape[1] or combinations.isna().any(axis=None):
        raise InputError("Each combination needs a value for each of the seen factors.")
    both = Factors.of(pd.concat([seen, combinations]), plausible=False)
    return Design.of(both[: len(seen)]).determines(both.codes[len(seen) :])


def suggest_combinations(factors: Any, more: int = 5) -> pd.DataFrame:
    """List the unseen combinations to collect, in order.

    The fewest that identify every factor come first. Then come those that most reduce the error of
    the recovered factors.

    Parameters
    ----------
    factors : DataFrame or array-like of shape (n, factors)
        The factors of the rows seen so far. NaN or None is a missing label.
    more : int, default=5
        The most combinations to list after the needed ones, up to 1,000.

    Returns
    -------
    DataFrame
        A column for each factor, and `needed`, which marks those that identify the factors.

    Examples
    --------
    >>> import pandas as pd
    >>> seen = pd.DataFrame({"colour": ["red", "blue"], "kind": ["shoe", "hat"]})
    >>> suggest_combinations(seen)
      colour  kind  needed
    0   blue  shoe    True
    1    red   hat   False
    """
    known = Factors.of(factors, plausible=False)
    suggested = Design.of(known).suggestions(check_count("more", more, 0, _MOST_SUGGESTIONS))
    cells = np.array([cell for cell, _, _ in suggested], int).reshape(-1, len(known.names))
    table = pd.DataFrame(known.labels(cells), columns=known.names).infer_objects()
    needed = [is_needed for _, is_needed, _ in suggested]
    table.insert(len(known.names), "needed", needed, allow_duplicates=True)
    return table
