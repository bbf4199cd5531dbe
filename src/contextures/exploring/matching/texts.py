"""Copies of texts. Near ones differ by a few edits, so texts that only mean the same are none."""

import numpy as np
import pandas as pd

from contextures.exploring.matching.edits import Letters
from contextures.exploring.matching.matches import (
    Matches,
    first_equal,
    nearest_rows,
    own_rows,
    pairs_of,
)
from contextures.exploring.space import Space
from contextures.runtime.types import Array

# Texts are near-copies if they differ by the first share of their letters, or by a single typo.
_ALWAYS_NEAR = 0.04
_LEAST_LETTERS_FOR_TYPO = 10
# They may differ by up to this share if that is little beside what other neighbours differ by.
_NEVER_NEAR = 0.25
_SHARE_OF_THIRD = 0.3  # so texts of one pattern, such as "Who is X?", are no copies
_SHARE_OF_MEDIAN = 0.17  # for a text with three or more copies


def match_texts(texts: pd.Series, space: Space) -> Matches:
    is_blank = (texts == "").to_numpy(bool)
    same_as = np.where(is_blank, np.arange(len(texts)), first_equal(texts))
    rows = own_rows(same_as)
    rows = rows[~is_blank[rows]]
    letters = Letters.of(texts)
    same_letters = first_equal(letters.excerpts)[rows]
    same_vector = space.first_rows[space.inverse[rows]]
    nearest = nearest_rows(space, rows)
    others = np.column_stack([same_letters, same_vector, nearest])
    differences = letters.differences(np.repeat(rows, others.shape[1]), others.ravel())
    differences = differences.reshape(others.shape)
    limits = _limits(differences[:, 2:], letters.lengths[rows])
    is_near = (differences <= limits[:, None]) & ~is_blank[others]
    return Matches(same_as, pairs_of(rows, others, is_near))


def _limits(to_neighbours: Array, lengths: Array) -> Array:
    """Return the largest difference at which each text has a near-copy."""
    one_typo = np.where(lengths >= _LEAST_LETTERS_FOR_TYPO, 1 / np.maximum(lengths, 1), 0)
    always_near = np.maximum(one_typo, _ALWAYS_NEAR)
    if to_neighbours.shape[1] < 3:
        return always_near
    third = np.sort(to_neighbours)[:, 2]
    median = np.median(to_neighbours, axis=1)
    standing_out = np.maximum(_SHARE_OF_THIRD * third, _SHARE_OF_MEDIAN * median)
    return np.clip(standing_out, always_near, _NEVER_NEAR)
