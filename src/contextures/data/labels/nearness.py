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
_ORDER_CHANCE = 0.01  # the share of shuffled orders that may fit better than the values' own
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
        part = rows().local().plain_part(chosen)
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
    pairs = np.triu(np.ones_like(steps, bool), 1)
    same, near, far = (likeness[pairs & kind] for kind in (steps == 0, steps == 1, steps > 1))
    has_order = _order_shows(likeness, ranks)
    if not len(same):
        return has_order or None
    spread = likeness[pairs].std()
    lead_on_near, lead_on_far = same.mean() - near.mean(), same.mean() - far.mean()
    near_is_like_far = 2 * lead_on_near > lead_on_far
    if has_order:
        error = spread * np.sqrt(1 / len(same) + 1 / len(near))
        return None if near_is_like_far and lead_on_near > _CLEAR_ERRORS * error else True
    same_is_alike = lead_on_far > _CLEAR_ERRORS * spread / np.sqrt(len(same))
    return False if same_is_alike and near_is_like_far else None


def _centred(likeness: Array) -> Array:
    """Take out how like all others each row is, which says nothing of a pair."""
    n_others = len(likeness) - 1
    np.fill_diagonal(likeness, 0)
    usual = likeness.sum(axis=1) / n_others
    centred = likeness - usual[:, None] - usual + usual.mean()
    np.fill_diagonal(centred, 0)
    return centred


def _order_shows(likeness: Array, ranks: Array) -> bool:
    """Say whether likeness fades along the values' own order more than along shuffled ones."""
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
    return bool(own > 0 and np.mean(shuffled > own * (1 + _ROUNDING)) <= _ORDER_CHANCE)


def _a_column_follows(features: Array, y: Array) -> bool:
    """Look for one column that rises with the values, which many idle ones would hide."""
    means = pd.DataFrame(features).groupby(y).mean()
    means = means.loc[:, means.nunique() > 1]
    if len(means) < _FEWEST_VALUES_FOR_A_COLUMN or means.empty:
        return False
    values = np.arange(len(means))[:, None]
    chances = stats.pearsonr(stats.rankdata(means, axis=0), values, axis=0).pvalue
    return bool(chances.min() * len(chances) < _COLUMN_CHANCE)
