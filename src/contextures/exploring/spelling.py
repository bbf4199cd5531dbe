"""How unlike the other texts each one is spelt.

Vectors place gibberish and foreign words somewhere among the ordinary texts. Their letters tell.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from contextures.runtime.resources import blocks
from contextures.runtime.types import Array

_JUDGED_BYTES = 200  # from each text's start
_BUCKETS = 1_048_573  # a prime, so that few runs share one
_TEXTS_AT_ONCE = 20_000


@dataclass(frozen=True, eq=False)
class Spelling:
    """How many of `n_texts` have each run of three bytes."""

    n_texts_with: Array
    n_texts: int

    @classmethod
    def of(cls, texts: pd.Series) -> "Spelling":
        n_texts_with = np.zeros(_BUCKETS, np.int32)
        for runs, are_counted in _runs_of(texts):
            n_texts_with += np.bincount(runs[are_counted], minlength=_BUCKETS)
        return cls(n_texts_with, len(texts))

    def surprises(self, texts: pd.Series, are_own: bool = True) -> Array:
        """Return how rare each text's runs are, as their mean information. Each counts itself."""
        n_texts_with = np.maximum(self.n_texts_with, 1) if are_own else self.n_texts_with + 1
        information = np.log((self.n_texts + 1) / n_texts_with)
        means = []
        for runs, are_counted in _runs_of(texts):
            total = (information[runs] * are_counted).sum(axis=1)
            means.append(total / np.maximum(are_counted.sum(axis=1), 1))
        return np.concatenate(means)


def _runs_of(texts: pd.Series) -> Iterator[tuple[Array, Array]]:
    starts = " " + texts.str.slice(0, _JUDGED_BYTES).str.lower() + "  "
    encoded = np.array([start.encode() for start in starts], f"S{_JUDGED_BYTES}")
    return (_distinct_runs(encoded[at]) for at in blocks(len(texts), _TEXTS_AT_ONCE))


def _distinct_runs(encoded: Array) -> tuple[Array, Array]:
    """Return each text's buckets, and mark one of each. Past its end, a text has bucket 0."""
    values = encoded.view(np.uint8).reshape(len(encoded), _JUDGED_BYTES).astype(np.int32)
    runs = (values[:, :-2] << 16 | values[:, 1:-1] << 8 | values[:, 2:]) % _BUCKETS
    runs = np.sort(np.where(values[:, 2:] > 0, runs, 0))
    return runs, np.diff(runs, prepend=0) > 0
