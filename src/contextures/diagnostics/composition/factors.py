"""Factor labels as numbers, and the cells, or combinations of values, that rows lie in."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from contextures.diagnostics.arrays import BLOCK_ROWS, large_embedding
from contextures.runtime.errors import InputError
from contextures.runtime.resources import blocks, parallel_sum
from contextures.runtime.types import Array

MOST_FACTORS = 12
MOST_VALUES = 1000  # Of all factors together. The design's matrices are square in this number.

# A column of fractions is taken for a measurement if it has more values than `_MANY_FRACTIONS`,
# or than half of its rows, or than both `_FEW_FRACTIONS` and a quarter of its rows.
_MANY_FRACTIONS = 100
_FEW_FRACTIONS = 20
_ID_SHARE = 0.6  # Any column is taken for an ID if it has more values than this share of its rows.

_SAMPLED_ROWS = 1000  # Enough for a rough mean or covariance.


@dataclass(frozen=True, eq=False)
class Factors:
    """The factors' labels of some rows, as numbers.

    Attributes
    ----------
    names : list of str
        The name of each factor.
    values : list of ndarray
        The sorted values of each factor.
    codes : ndarray of shape (rows, factors)
        `codes[i, j]` is the position of row i's value in `values[j]`, or −1 for a gap.
    """

    names: list[str]
    values: list[Array]
    codes: Array

    @classmethod
    def of(cls, factors: Any, plausible: bool = True) -> "Factors":
        """Read a table of factors. With `plausible`, refuse what looks like a measurement or ID."""
        table = pd.DataFrame(factors)
        if not 2 <= table.shape[1] <= MOST_FACTORS:
            raise InputError(f"Give from 2 to {MOST_FACTORS} factors, not {table.shape[1]}.")
        names = [str(name) for name in table.columns]
        if len(set(names)) < len(names):
            raise InputError("A factor is named twice. Give different columns.")
        coded = [pd.factorize(column.astype(object), sort=True) for _, column in table.items()]
        found = cls(
            names=names,
            values=[np.asarray(values, object) for _, values in coded],
            codes=np.column_stack([codes for codes, _ in coded]),
        )
        for name, values, codes in zip(names, found.values, found.codes.T, strict=True):
            if len(values) < 2:
                why = "is constant" if len(values) else "has no labels"
                raise InputError(f"The factor {name!r} {why}. A factor needs two values or more.")
            if plausible:
                _check_plausible(name, values, int((codes >= 0).sum()))
        if found.sizes.sum() > MOST_VALUES:
            raise InputError(
                f"The factors have {found.sizes.sum():,} values in all, and the limit is "
                f"{MOST_VALUES:,}. Merge the rare values of {names[found.sizes.argmax()]!r}."
            )
        if not len(found.complete):
            raise InputError("No row has a label for every factor.")
        return found

    def __getitem__(self, rows: Any) -> "Factors":
        return replace(self, codes=self.codes[rows])

    @cached_property
    def sizes(self) -> Array:
        """The number of values of each factor."""
        return np.array([len(values) for values in self.values])

    @cached_property
    def spans(self) -> list[slice]:
        """Each factor's slice of the list of all factors' values."""
        return [slice(end - n, end) for n, end in zip(self.sizes, self.sizes.cumsum(), strict=True)]

    @cached_property
    def complete(self) -> Array:
        """The indices of the rows that have a label for every factor."""
        return np.flatnonzero((self.codes >= 0).all(axis=1))

    @cached_property
    def cells(self) -> tuple[Array, Array, Array]:
        """The codes of the cells that hold rows, each row's cell or −1, and the cells' counts."""
        cells, inverse, counts = np.unique(
            self.codes[self.complete], axis=0, return_inverse=True, return_counts=True
        )
        cell_of_row = np.full(len(self.codes), -1)
        cell_of_row[self.complete] = inverse.ravel()
        return cells, cell_of_row, counts

    @property
    def cell_of_row(self) -> Array:
        """The number of each row's cell, or −1 for a row with a gap."""
        return self.cells[1]

    def places(self, codes: Array) -> Array:
        """Convert codes to positions in the list of all factors' values."""
        return codes + (self.sizes.cumsum() - self.sizes)

    def indicators(self, codes: Array) -> Any:
        """Return a sparse matrix with a row for each row of `codes`, and ones at its values."""
        columns = self.places(codes).ravel()
        row_starts = np.arange(len(codes) + 1) * codes.shape[1]
        shape = (len(codes), self.sizes.sum())
        return sp.csr_array((np.ones(codes.size), columns, row_starts), shape)

    def labels(self, codes: Array) -> Array:
        """Convert codes back to the factors' values."""
        return np.column_stack([values[c] for values, c in zip(self.values, codes.T, strict=True)])

    def centred(self, T: Array) -> Array:
        """Subtract each factor's mean from `T`, which has a row for every value of every factor."""
        return np.concatenate([T[span] - T[span].mean(axis=0) for span in self.spans])


def _check_plausible(name: str, values: Array, n_labelled: int) -> None:
    """Refuse a column that looks like a measurement or an ID."""
    numeric = all(isinstance(value, float | int) for value in values)
    fractional = numeric and any(value % 1 for value in values)
    most_fractions = min(_MANY_FRACTIONS, max(n_labelled / 4, _FEW_FRACTIONS), n_labelled / 2)
    if fractional and len(values) > most_fractions:
        raise InputError(
            f"The factor {name!r} is continuous, with {len(values):,} different numbers. Cut it "
            "into a few ranges."
        )
    if len(values) > _ID_SHARE * n_labelled:
        raise InputError(
            f"The factor {name!r} has a value of its own for nearly every row ({len(values):,} in "
            f"{n_labelled:,}), like an ID. A factor's values must repeat."
        )


def paired(Z: Any, factors: Any) -> tuple[Array, Factors]:
    """Read an embedding and its factors, and check that they have equally many rows."""
    Z = large_embedding(Z)
    found = factors if isinstance(factors, Factors) else Factors.of(factors)
    if len(Z) != len(found.codes):
        raise InputError(
            f"The embedding has {len(Z):,} rows, and the factors {len(found.codes):,}."
        )
    return Z, found


def thinned(rows: Array, most: int = _SAMPLED_ROWS) -> Array:
    """Return at most `most` of the `rows`, evenly spaced."""
    return rows[:: 1 + len(rows) // most]


def weighted_sums(Z: Array, rows: Array, weights: Any, centre: Array) -> Array:
    """Compute weightsᵀ(Z[rows] − centre) in float64, without a copy of `Z`."""
    return parallel_sum(
        lambda block: weights[block].T @ (Z[rows[block]] - centre), blocks(len(rows), BLOCK_ROWS)
    )
