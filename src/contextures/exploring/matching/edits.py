"""How much of one text must be edited to give another."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from rapidfuzz.distance import LCSseq
from rapidfuzz.process import cpdist

from contextures.data.cells.cells import folded
from contextures.data.cells.patterns import replaced
from contextures.runtime.resources import blocks, parallel
from contextures.runtime.types import Array

_SPACES_AND_PUNCTUATION = r"[^\p{L}\p{M}\p{N}\p{So}]+"  # an emoji is in the last class
# The work grows with the square of the length, so a longer text is compared in three places.
_LONGEST = 1500
# A signature or a prefix leaves the text itself whole, so it counts for less than a change.
_WEIGHT_OF_ADDING = 0.25
_PAIRS_AT_ONCE = 20_000


@dataclass(frozen=True, eq=False)
class Letters:
    """Texts without their case, spaces and punctuation, and the `lengths` that this leaves."""

    excerpts: Array
    lengths: Array

    @classmethod
    def of(cls, texts: pd.Series) -> "Letters":
        letters = replaced(folded(texts), _SPACES_AND_PUNCTUATION, "")
        letters = letters.mask(letters == "", texts)  # ":)" is no copy of ":("
        excerpts = np.array([_excerpt(text) for text in letters], object)
        return cls(excerpts, letters.str.len().to_numpy(np.int64))

    def differences(self, first: Array, second: Array) -> Array:
        """For pairs of texts, return about the share of the shorter one that must be edited."""

        def count_shared(at: slice) -> Array:
            pairs = self.excerpts[first[at]], self.excerpts[second[at]]
            return cpdist(*pairs, scorer=LCSseq.similarity, dtype=np.int32)

        shared = np.concatenate(parallel(count_shared, blocks(len(first), _PAIRS_AT_ONCE)))
        shorter = np.minimum(self.lengths[first], self.lengths[second])
        added = abs(self.lengths[first] - self.lengths[second])
        compared = np.minimum(shorter, _LONGEST)
        changed_share = (compared - shared) / np.maximum(compared, 1)
        return changed_share + _WEIGHT_OF_ADDING * added / np.maximum(shorter, 1)


def _excerpt(text: str) -> str:
    if len(text) <= _LONGEST:
        return text
    third = _LONGEST // 3
    middle = (len(text) - third) // 2
    return text[:third] + text[middle : middle + third] + text[-third:]
