"""The thresholds from which tags are given, and the metrics that judge the tags so given.

A threshold follows from probabilities alone. So a test's labels never choose the thresholds by
which they are judged: each fold calibrates its own probabilities, and that settles them.
"""

import numpy as np

from contextures.runtime.types import Array

#: How far a tag's threshold may move from the common one to its own, under each metric. The common
#: one is best for the pooled score, but would hardly ever give a tag that is hard to tell.
OWN_SHARES = {"micro_f1": 0.5, "macro_f1": 1.0}
# A tag that is expected on this many rows moves half as far as it may.
_ROWS_FOR_HALF_BELIEF = 10
_LEAST_TOTAL = 1e-12  # a resample may hold no tag


def thresholds_for(probabilities: Array, metric: str) -> Array:
    """Return each tag's threshold, drawn towards the common one the rarer the tag is."""
    (common,) = _best_thresholds(probabilities.reshape(-1, 1))
    expected_rows = probabilities.sum(axis=0)
    belief = OWN_SHARES[metric] * expected_rows / (expected_rows + _ROWS_FOR_HALF_BELIEF)
    return common + belief * (_best_thresholds(probabilities) - common)


def _best_thresholds(probabilities: Array) -> Array:
    """For each column, that is half of the best F1 score to expect (Lipton and others, 2014)."""
    hits = np.sort(probabilities, axis=0)[::-1].cumsum(axis=0)
    n_given = np.arange(1, len(hits) + 1)[:, None]
    return np.maximum((hits / (n_given + hits[-1])).max(axis=0), _LEAST_TOTAL)


def _counts(y: Array, P: Array, weights: Array, metric: str) -> tuple[Array, Array, Array]:
    """Weigh each tag's hits, labels and answers. Each has the shape (draws, tags)."""
    is_given = thresholds_for(P, metric) <= P
    return weights @ (y * is_given), weights @ y, weights @ is_given


def micro_f1(y: Array, P: Array, weights: Array) -> Array:
    hits, labels, answers = (each.sum(axis=1) for each in _counts(y, P, weights, "micro_f1"))
    return 2 * hits / np.maximum(labels + answers, _LEAST_TOTAL)


def macro_f1(y: Array, P: Array, weights: Array) -> Array:
    """Only the tags that some label holds count."""
    hits, labels, answers = _counts(y, P, weights, "macro_f1")
    scores = 2 * hits / np.maximum(labels + answers, _LEAST_TOTAL)
    return scores.sum(axis=1) / np.maximum((labels > 0).sum(axis=1), 1)
