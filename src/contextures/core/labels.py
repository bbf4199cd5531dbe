"""The labelled rows of a data set, as numbers."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from contextures.runtime.errors import InputError
from contextures.runtime.types import Array
from contextures.targets import Target
from contextures.targets.reading import read_values, task_of


@dataclass(frozen=True, eq=False)
class EncodedLabels:
    """`values[i]` is the label of row `rows[i]`, as the `target` holds it."""

    rows: Array
    values: Array
    target: Target

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, subset: Any) -> "EncodedLabels":
        return replace(self, rows=self.rows[subset], values=self.values[subset])

    def fewer(self, most: int, rng: np.random.Generator, first: Array | None = None) -> Array:
        """Draw the positions of `most` labels, and of one more for each class that those lack.

        The labels that `first` marks are drawn before all others.
        """
        order = rng.permutation(len(self))
        if first is not None:
            order = order[np.argsort(~first[order], kind="stable")]
        return np.union1d(order[:most], order[self.target.one_of_each(self.values[order])])

    def are_all_alike(self) -> bool:
        return bool((self.values == self.values[:1]).all())

    def as_given(self) -> Array:
        """Return the labels as the user gave them: numbers, or the classes themselves."""
        return self.target.as_given(self.values)

    @cached_property
    def targets(self) -> Array:
        """The outputs that stand for the labels, of shape (n, n_outputs)."""
        return self.target.encode(self.values)


def label_array(y: Any) -> Array:
    if isinstance(y, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(y), np.array(None), y.data.astype(object))
    return np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)


def are_unlabelled(y: Array) -> Array:
    missing = pd.isna(y)
    if y.dtype.kind in "OU":
        missing = missing | pd.Series(y, dtype=object).isin(["", "nan"]).to_numpy()
    return missing


def read_labels(y: Any, classify: bool | None) -> EncodedLabels:
    """Do as `labels_for`, given the public argument `classify`."""
    return labels_for(y, None if classify is None else task_of(classify))


def labels_for(y: Any, task: str | None) -> EncodedLabels:
    """Read the entries of a one-dimensional `y` that are not NaN, None, masked, "" or "nan"."""
    y = label_array(y)
    rows = np.flatnonzero(~are_unlabelled(y))
    if not len(rows):
        raise InputError(
            "The target has no labels: every value is missing. Label some rows. If this is a fold "
            "of scikit-learn's cross-validation, use cv=LabelledKFold()."
        )
    return EncodedLabels(rows, *read_values(y[rows], task))


def check_one_each(name: str, values: Any, n_rows: int) -> None:
    """Check that the argument called `name` has an entry for each row."""
    if len(values) != n_rows:
        raise InputError(f"{name} has {len(values):,} entries, but X has {n_rows:,} rows.")
