"""Factor labels as numbers, and the cells, or combinations of values, that rows lie in."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from contextures.diagnostics.arrays import large_embedding
from contextures.runtime.errors import InputError
from contextures.runtime.resources import blocks, parallel_sum
from contextures.runtime.types import Array

MOST_FACTORS, MOST_VALUES = 12, 1000


@dataclass(frozen=True, eq=False)
class Factors:
    """`codes[i, j]` is the position of row i's value in `values[j]`, or −1 for a gap."""

    names: list[str]
    values: list[Array]
    codes: Array

    @classmethod
    def of(cls, factors: Any, plausible: bool = True) -> "Factors":
        """With `plausible`, a column that looks like a measurement or an ID is refused."""
        table = pd.DataFrame(factors)
        if not 2 <= table.shape[1] <= MOST_FACTORS:
            raise InputError(f"Give from 2 to {MOST_FACTORS} factors, not {table.shape[1]}.")
        names = [str(name) for name in table.columns]
        if len(set(names)) < len(names):
            raise InputError("A factor is named twice. Give different columns.")
        coded = [pd.factorize(column.astype(object), sort=True) for _, column in table.items()]
        found = cls(
            names, [np.asarray(v, object) for _, v in coded], np.column_stack([c for c, _ in coded])
        )
        for name, values, codes in zip(names, found.values, found.codes.T, strict=True):
            _check(name, values, int((codes >= 0).sum()), plausible)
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
        return np.array([len(values) for values in self.values])

    @cached_property
    def spans(self) -> list[slice]:
        """Each factor's place among the values of all."""
        return [slice(end - n, end) for n, end in zip(self.sizes, self.sizes.cumsum(), strict=True)]

    @cached_property
    def complete(self) -> Array:
        return np.flatnonzero((self.codes >= 0).all(axis=1))

    @cached_property
    def cells(self) -> tuple[Array, Array, Array]:
        """The codes of the cells that hold rows, each row's cell or −1, and the cells' counts."""
        cells, own, counts = np.unique(
            self.codes[self.complete], axis=0, return_inverse=True, return_counts=True
        )
        of_row = np.full(len(self.codes), -1)
        of_row[self.complete] = own.ravel()
        return cells, of_row, counts

    def places(self, codes: Array) -> Array:
        return codes + (self.sizes.cumsum() - self.sizes)

    def indicators(self, codes: Array) -> Any:
        """A sparse row for each row of `codes`, with ones at its values."""
        starts = np.arange(len(codes) + 1) * codes.shape[1]
        parts = np.ones(codes.size), self.places(codes).ravel(), starts
        return sp.csr_array(parts, (len(codes), self.sizes.sum()))

    def labels(self, codes: Array) -> Array:
        return np.column_stack([values[c] for values, c in zip(self.values, codes.T, strict=True)])

    def centred(self, T: Array) -> Array:
        """Rows for all values, less each factor's mean."""
        return np.concatenate([T[span] - T[span].mean(axis=0) for span in self.spans])


def _check(name: str, values: Array, known: int, plausible: bool) -> None:
    if len(values) < 2:
        why = "is constant" if len(values) else "has no labels"
        raise InputError(f"The factor {name!r} {why}. A factor needs two values or more.")
    fractions = all(isinstance(v, float | int) for v in values) and any(v % 1 for v in values)
    if plausible and fractions and len(values) > min(100, max(known / 4, 20), known / 2):
        raise InputError(
            f"The factor {name!r} is continuous, with {len(values):,} different numbers. Cut it "
            "into a few ranges."
        )
    if plausible and len(values) > 0.6 * known:
        raise InputError(
            f"The factor {name!r} has a value of its own for nearly every row ({len(values):,} in "
            f"{known:,}), like an ID. A factor's values must repeat."
        )


def paired(Z: Any, factors: Any) -> tuple[Array, Factors]:
    Z, found = large_embedding(Z), factors if isinstance(factors, Factors) else Factors.of(factors)
    if len(Z) != len(found.codes):
        raise InputError(
            f"The embedding has {len(Z):,} rows, and the factors {len(found.codes):,}."
        )
    return Z, found


def weighted_sums(Z: Array, rows: Array, weights: Any, centre: Array) -> Array:
    """weightsᵀ(Z[rows] − centre) in float64, without a copy of Z."""
    return parallel_sum(lambda at: weights[at].T @ (Z[rows[at]] - centre), blocks(len(rows), 4096))
