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

# Texts are near-copies if they differ by the first share of their letters. They may differ by up
# to the second, as long as that is a small part of what their other neighbours differ by.
_ALWAYS_NEAR = 0.04
_NEVER_NEAR = 0.2
_SHARE_OF_USUAL = 0.35


def match_texts(texts: pd.Series, space: Space) -> Matches:
    is_blank = (texts == "").to_numpy(bool)
    same_as = np.where(is_blank, np.arange(len(texts)), first_equal(texts))
    rows = own_rows(same_as)
    rows = rows[~is_blank[rows]]
    letters = Letters.of(texts)
    same_letters = first_equal(letters.excerpts)[rows]
    same_vector = space.first_rows[space.inverse[rows]]
    others = np.column_stack([same_letters, same_vector, nearest_rows(space, rows)])
    differences = letters.differences(np.repeat(rows, others.shape[1]), others.ravel())
    differences = differences.reshape(others.shape)
    usual = np.median(differences, axis=1, keepdims=True)
    is_near = differences <= np.clip(_SHARE_OF_USUAL * usual, _ALWAYS_NEAR, _NEVER_NEAR)
    return Matches(same_as, pairs_of(rows, others, is_near & ~is_blank[others]))
