"""How unlike the other texts each one is spelt.

Vectors place gibberish and foreign words somewhere among the ordinary texts. Their letters tell.
"""

import numpy as np
import pandas as pd

from contextures.runtime.resources import blocks
from contextures.runtime.types import Array

_JUDGED_BYTES = 200  # from each text's start
_BUCKETS = 1_048_573  # a prime, so that few runs share one
_TEXTS_AT_ONCE = 20_000


def surprises(texts: pd.Series) -> Array:
    """Return how rare each text's runs of three bytes are, as their mean information."""
    starts = " " + texts.str.slice(0, _JUDGED_BYTES).str.lower() + "  "
    encoded = np.array([start.encode() for start in starts], f"S{_JUDGED_BYTES}")
    spans = blocks(len(texts), _TEXTS_AT_ONCE)
    n_texts_with = np.zeros(_BUCKETS)
    for at in spans:
        runs, are_counted = _distinct_runs(encoded[at])
        n_texts_with += np.bincount(runs[are_counted], minlength=_BUCKETS)
    information = np.log((len(texts) + 1) / np.maximum(n_texts_with, 1))
    means = []
    for at in spans:
        runs, are_counted = _distinct_runs(encoded[at])
        total = (information[runs] * are_counted).sum(axis=1)
        means.append(total / np.maximum(are_counted.sum(axis=1), 1))
    return np.concatenate(means)


def _distinct_runs(encoded: Array) -> tuple[Array, Array]:
    """Return each text's buckets, and mark one of each. Past its end, a text has bucket 0."""
    values = encoded.view(np.uint8).reshape(len(encoded), _JUDGED_BYTES).astype(np.int32)
    runs = (values[:, :-2] << 16 | values[:, 1:-1] << 8 | values[:, 2:]) % _BUCKETS
    runs = np.sort(np.where(values[:, 2:] > 0, runs, 0))
    return runs, np.diff(runs, prepend=0) > 0
