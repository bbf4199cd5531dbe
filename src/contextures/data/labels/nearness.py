"""Whether whole numbers are amounts or codes: are rows with near values alike?

Rows with the same code are alike, and those with the next code are no more alike than any others.
With amounts, the likeness fades with the distance between the values.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics.pairwise import euclidean_distances

from contextures.data.input import Input
from contextures.runtime.notices import holding
from contextures.runtime.types import Array, dense

#: Fewer values fall into their order by chance too often, and lose little as classes.
FEWEST_ORDERED_VALUES = 5
_MOST_VALUES = 100  # to compare; they are spread over all
_COMPARED_ROWS = 600  # in all, with an equal part for each value
_SHUFFLES = 500
# The share of shuffled orders that may fit better than the values' own: if that is all the
# evidence, and if the order also explains more than equal values do.
_RARE_ORDER = 0.01
_UNUSUAL_ORDER = 0.1
_CLEAR_LEAD = 1.15  # of what equal values explain over what their order does, or the reverse
_CLEAR_ERRORS = 3.0  # standard errors
_COLUMN_CHANCE = 0.001  # that any column follows the values so closely by luck
_FEWEST_VALUES_FOR_A_COLUMN = 10
_ROUNDING = 1e-9


def near_values_are_alike(
    y: Array, rows: Callable[[], Input], groups: Array | None = None
) -> bool | None:
    """Return None if the rows cannot tell. `y` has NaN for a row without a label."""
    chosen = _rows_to_compare(y, groups)
    with holding():  # the fit gives the notices about these rows
        part = rows().plain_part(chosen)
        for scale in (None, True):  # one wide column of a matrix may drown the rest
            features = part.preparation(scale)(part.rows)
            if (answer := _judge(features, y[chosen])) is not None:
                return answer
    return True if _a_column_follows(dense(features), y[chosen]) else None


def _rows_to_compare(y: Array, groups: Array | None) -> Array:
    """Rows of one group are alike whatever their values mean, so each value takes one of them."""
    labelled = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(y)))
    table = pd.DataFrame({"row": labelled, "value": y[labelled]})
    if groups is not None:
        table["group"] = groups[labelled]
        table = table[table["group"].isna() | ~table.duplicated(["value", "group"])]
    values = np.unique(table["value"])
    values = values[np.unique(np.linspace(0, len(values) - 1, _MOST_VALUES).round().astype(int))]
    table = table[table["value"].isin(values)]
    return np.sort(table.groupby("value").head(_COMPARED_ROWS // len(values))["row"])


def _judge(features: Array, y: Array) -> bool | None:
    distances = euclidean_distances(features.astype(np.float64), squared=True)
    is_copy = np.tril(distances <= _ROUNDING * distances.mean(), -1) & (y[:, None] == y)
    kept = ~is_copy.any(axis=1)  # copies are alike whatever their values mean
    distances, y = distances[np.ix_(kept, kept)], y[kept]
    if not distances.any():
        return None
    likeness = _centred(np.exp(-distances / np.median(distances[distances > 0])))
    ranks = np.unique(y, return_inverse=True)[1]
    steps = abs(ranks[:, None] - ranks)
    by_value = _agreement(likeness, (steps == 0).astype(float))
    by_order = _agreement(likeness, -steps.astype(float))
    chance = _chance_of_order(likeness, ranks)
    if by_order > max(_CLEAR_ERRORS, _CLEAR_LEAD * by_value):
        return True if chance <= _UNUSUAL_ORDER else None
    if by_value > max(_CLEAR_ERRORS, _CLEAR_LEAD * by_order):
        return None if chance <= _RARE_ORDER else False
    if chance <= _RARE_ORDER:
        return True
    return False if by_value > _CLEAR_ERRORS and chance > _UNUSUAL_ORDER else None


def _agreement(likeness: Array, pattern: Array) -> float:
    """Measure how far the likeness of pairs follows a pattern, in standard errors."""
    pairs = np.triu_indices(len(likeness), 1)
    found, expected = likeness[pairs], _centred(pattern)[pairs]
    error = found.std() * np.linalg.norm(expected)
    return float(found @ expected / error) if error else 0.0


def _centred(likeness: Array) -> Array:
    """Take out how like all others each row is, which says nothing of a pair."""
    n_others = len(likeness) - 1
    np.fill_diagonal(likeness, 0)
    usual = likeness.sum(axis=1) / n_others
    centred = likeness - usual[:, None] - usual + usual.mean()
    np.fill_diagonal(centred, 0)
    return centred


def _chance_of_order(likeness: Array, ranks: Array) -> float:
    """Return the share of shuffled orders along which likeness fades more than along their own."""
    member = np.eye(ranks.max() + 1)[ranks]
    sizes = member.sum(axis=0)
    n_pairs = np.outer(sizes, sizes) - np.diag(sizes**2)
    between = (member.T @ likeness @ member) * (n_pairs > 0)
    between -= n_pairs * between.sum() / n_pairs.sum()

    def fading(order: Array) -> float:
        return -float(np.vdot(between, abs(order[:, None] - order)))

    rng = np.random.default_rng(0)
    own = fading(np.arange(len(sizes)))
    shuffled = np.array([fading(rng.permutation(len(sizes))) for _ in range(_SHUFFLES)])
    return float(np.mean(shuffled > own * (1 + _ROUNDING))) if own > 0 else 1.0


def _a_column_follows(features: Array, y: Array) -> bool:
    """Look for one column that rises with the values, which many idle ones would hide."""
    means = pd.DataFrame(features).groupby(y).mean()
    means = means.loc[:, means.nunique() > 1]
    if len(means) < _FEWEST_VALUES_FOR_A_COLUMN or means.empty:
        return False
    values = np.arange(len(means))[:, None]
    chances = stats.pearsonr(stats.rankdata(means, axis=0), values, axis=0).pvalue
    return bool(chances.min() * len(chances) < _COLUMN_CHANCE)
