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

MOST_CANDIDATES = 100_000


@dataclass(frozen=True, eq=False)
class Design:
    """The `cells` that were seen, with `counts` of rows."""

    factors: Factors
    cells: Array
    counts: Array

    @classmethod
    def of(cls, factors: Factors) -> "Design":
        return cls(factors, factors.cells[0], factors.cells[2])

    def __getitem__(self, chosen: Any) -> "Design":
        return Design(self.factors, self.cells[chosen], self.counts[chosen])

    @property
    def weights(self) -> Array:
        """Cells count alike, however many rows they hold, except those thinner than usual."""
        return np.minimum(self.counts / np.median(self.counts), 1)

    @cached_property
    def gram(self) -> Array:
        M = self.factors.indicators(self.cells)
        return (M.T @ (M * self.weights[:, None])).toarray()

    @cached_property
    def _null(self) -> Array:
        M = self.factors.indicators(self.cells)
        values, vectors = np.linalg.eigh((M.T @ M).toarray())
        return vectors[:, values < 1e-11 * values.max(initial=1)]

    @property
    def rank(self) -> int:
        return len(self._null) - self._null.shape[1]

    @property
    def deficit(self) -> int:
        """The fewest further cells that would identify every factor."""
        return self._null.shape[1] - len(self.factors.sizes) + 1

    @cached_property
    def inverse(self) -> Array:
        null = self._null @ self._null.T
        return np.linalg.inv(self.gram + null) - null

    def determines(self, cells: Array) -> Array:
        return self._quadratic(self._null @ self._null.T, cells) < 1e-9

    def _quadratic(self, A: Array, cells: Array) -> Array:
        """mᵀAm for the indicator row m of each cell."""
        places = self.factors.places(cells).T
        return np.sum([A[a, b] for a in places for b in places], axis=0)

    @cached_property
    def missing(self) -> Array:
        """All unseen cells; or if those are very many, some that span the same space."""
        sizes = self.factors.sizes.tolist()
        if math.prod(sizes) <= MOST_CANDIDATES:
            cells = np.indices(sizes).reshape(len(sizes), -1).T
        else:
            star = np.repeat(self.cells[:1], sum(sizes), axis=0)
            for j, span in enumerate(self.factors.spans):
                star[span, j] = np.arange(sizes[j])
            some = np.random.default_rng(0).integers(sizes, size=(20_000, len(sizes)))
            cells = np.unique(np.vstack([star, some]), axis=0)
        return cells[
            ~pd.MultiIndex.from_arrays(cells.T).isin(pd.MultiIndex.from_arrays(self.cells.T))
        ]

    def suggestions(self, more: int) -> list[tuple[Array, bool, float]]:
        """Cells in order, each with whether it is needed and the share of variance it removes.

        Each is the one that most lowers the summed variance of the centred factor vectors.
        """
        found, cells, null = [], self.missing, self._null @ self._null.T
        P = np.linalg.inv(self.gram + 1e-5 * np.eye(len(null)))
        R = self.factors.centred(P)
        Q, variance = R.T @ R, np.trace(R)
        for step in range(min(self.deficit + more, len(cells))):
            gains = self._quadratic(Q, cells) / (1 + self._quadratic(P, cells))
            if needed := step < self.deficit:
                gains[self._quadratic(null, cells) < 1e-9] = -np.inf
            best = int(np.argmax(gains >= gains.max() * (1 - 1e-9)))
            found.append((cells[best], needed, float(gains[best] / variance)))
            m, cells = self.factors.places(cells[best]), np.delete(cells, best, axis=0)
            u = P[:, m].sum(axis=1)
            P = P - np.outer(u, u) / (1 + u[m].sum())
            if needed:
                v = null[:, m].sum(axis=1)
                null = null - np.outer(v, v) / v[m].sum()
            R = self.factors.centred(P)
            Q, variance = R.T @ R, np.trace(R)
        return found


def is_determined(seen: Any, combinations: Any) -> Array:
    """For each of the `combinations`, whether the `seen` ones fix an additive embedding there."""
    seen, combinations = (pd.DataFrame(np.asarray(x, object)) for x in (seen, combinations))
    if seen.shape[1] != combinations.shape[1] or combinations.isna().any(axis=None):
        raise InputError("Each combination needs a value for each of the seen factors.")
    both = Factors.of(pd.concat([seen, combinations]), plausible=False)
    return Design.of(both[: len(seen)]).determines(both.codes[len(seen) :])


def suggest_combinations(factors: Any, more: int = 5) -> pd.DataFrame:
    """The unseen combinations to collect, in order, with a column `needed`.

    The fewest that identify every factor come first and are `needed`. Then come up to `more`
    that most reduce the error of the recovered factors.
    """
    known = Factors.of(factors, plausible=False)
    found = Design.of(known).suggestions(check_count("more", more, 0, 1000))
    cells = np.array([cell for cell, _, _ in found], int).reshape(-1, len(known.names))
    table = pd.DataFrame(known.labels(cells), columns=known.names).infer_objects()
    table.insert(len(known.names), "needed", [needed for _, needed, _ in found], True)
    return table
