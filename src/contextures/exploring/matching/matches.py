"""The record that each way of matching returns, and the steps that they share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from contextures.exploring.space import Space
from contextures.runtime.types import Array


@dataclass(frozen=True, eq=False)
class Matches:
    """Copies among the input rows.

    Attributes:
        same_as: for each row, the first one with the same content, which may be itself.
        near: pairs of rows that are nearly the same, of shape (pairs, 2).
    """

    same_as: Array
    near: Array


def first_equal(values: Any) -> Array:
    """For each value, return the position of the first that equals it."""
    codes, _ = pd.factorize(values)
    return np.unique(codes, return_index=True)[1][codes]


def own_rows(same_as: Array) -> Array:
    """Return the rows that are no exact copy of an earlier one."""
    return np.flatnonzero(same_as == np.arange(len(same_as)))


def nearest_rows(space: Space, rows: Array) -> Array:
    """For some input rows, return their nearest input rows, of shape (rows, neighbours)."""
    return space.first_rows[space.neighbours.rows[space.inverse[rows]]]


def pairs_of(rows: Array, others: Array, is_match: Array) -> Array:
    """Pair each of `rows` with those in its line of `others` that are marked."""
    line, place = np.nonzero(is_match)
    return np.column_stack([rows[line], others[line, place]])
