"""The labelled rows of a data set, as numbers."""

import numbers
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from contextures.runtime.errors import InputError
from contextures.runtime.types import Array
from contextures.targets import Classes, Numbers, Target

# A target with more classes than this is more likely an ID or a quantity.
MOST_CLASSES = 1000
# More distinct whole numbers than this are taken for a quantity, unless the user says otherwise.
_MOST_GUESSED_CLASSES = 20
# Sums of squared targets must not overflow.
_LARGEST_TARGET = 1e100
# From here on, float64 no longer holds every whole number.
_EXACT_INTEGERS = 2**53


@dataclass(frozen=True, eq=False)
class Labels:
    """`values[i]` is the label of row `rows[i]`, as the `target` holds it."""

    rows: Array
    values: Array
    target: Target

    @property
    def classes(self) -> Array | None:
        return self.target.classes if isinstance(self.target, Classes) else None

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, subset: Any) -> "Labels":
        return replace(self, rows=self.rows[subset], values=self.values[subset])

    def fewer(self, most: int, rng: np.random.Generator) -> Array:
        """Draw the positions of `most` labels, and of one more for each class that those lack."""
        order = rng.permutation(len(self))
        if self.classes is None:
            return np.sort(order[:most])
        one_of_each = order[np.unique(self.values[order], return_index=True)[1]]
        return np.union1d(order[:most], one_of_each)

    def as_given(self) -> Array:
        """Return the labels as the user gave them: numbers, or the classes themselves."""
        return self.target.as_given(self.values)

    @cached_property
    def targets(self) -> Array:
        """Shape (n, classes), one-hot; or (n, 1) for numbers."""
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


def read_labels(y: Any, classify: bool | None) -> Labels:
    """The entries of a one-dimensional `y` that are not NaN, None, masked, "" or "nan".

    With `classify=None`, text and up to 20 whole numbers that repeat are classes.
    """
    y = label_array(y)
    rows = np.flatnonzero(~are_unlabelled(y))
    if not len(rows):
        raise InputError(
            "The target has no labels: every value is missing. Label some rows. If this is a fold "
            "of scikit-learn's cross-validation, use cv=LabelledKFold()."
        )
    values = _narrowed(y[rows])
    if classify is None:
        classify = looks_like_classes(values)
    return _class_labels(rows, values) if classify else _number_labels(rows, values)


def _number_labels(rows: Array, values: Array) -> Labels:
    if values.dtype.kind not in "biuf":
        raise InputError(f"Regression needs numbers, but the target holds {values[0]!r}.")
    values = values.astype(np.float64)
    if np.abs(values).max() > _LARGEST_TARGET:
        raise InputError("The target holds values too large to square. Rescale it.")
    return Labels(rows, values, Numbers())


def _class_labels(rows: Array, values: Array) -> Labels:
    if values.dtype.kind == "f":
        raise InputError(
            "Unknown label type: continuous. The target holds fractions, which cannot be classes. "
            "Use regression."
        )
    classes, codes = np.unique(values, return_inverse=True)
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"The target has {len(classes):,} classes, and the limit is {MOST_CLASSES:,}. "
            "Check that it is not an ID, or use regression."
        )
    return Labels(rows, codes, Classes(classes))


def looks_like_classes(values: Array) -> bool:
    if values.dtype.kind not in "iuf":
        return True
    distinct = len(np.unique(values))
    whole = bool((values == np.round(values)).all())
    few = distinct <= 2 or distinct <= min(_MOST_GUESSED_CLASSES, len(values) / 2)
    return whole and few


def _narrowed(values: Array) -> Array:
    """The labels in their plainest type, so that 1.0 among gaps comes back as 1."""
    if values.dtype == object:
        if all(isinstance(value, bool | np.bool_) for value in values):
            return values.astype(bool)
        numeric = [isinstance(value, numbers.Real | Decimal) for value in values]
        if all(numeric):
            values = np.array(
                [float(each) if isinstance(each, Decimal) else each for each in values]
            )
        elif any(numeric):
            raise InputError("The target mixes numbers and text. Make it one or the other.")
    if values.dtype.kind == "f":
        if np.isinf(values).any():
            raise InputError("Input y contains infinity. Use NaN to mark a row without a label.")
        if (values == np.round(values)).all() and np.abs(values).max() < _EXACT_INTEGERS:
            return values.astype(np.int64)
    return values


def check_one_each(name: str, values: Any, n_rows: int) -> None:
    """Check that the argument called `name` has an entry for each row."""
    if len(values) != n_rows:
        raise InputError(f"{name} has {len(values):,} entries, but X has {n_rows:,} rows.")
