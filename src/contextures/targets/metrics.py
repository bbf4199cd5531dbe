"""The metrics that judge predictions, each under any weights of the rows, and their estimates."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from contextures.runtime.types import Array
from contextures.targets.tag_metrics import macro_f1, micro_f1

#: Takes labels, predictions (n, outputs) and row weights (draws, n); gives (draws,).
Weighted = Callable[[Array, Array, Array], Array]
#: A floor for denominators, since a resample may give no weight to a class or to the top scores.
LEAST_WEIGHT = 1e-12
#: The standard normal's quantile for a 95% interval, and its square.
Z = 1.96
_Z_SQUARED = 3.84
_LEAST_WHOLE = 100  # from here on, three digits need no decimals


def weighted_mean(values: Array, weights: Array) -> Array:
    return weights @ values / weights.sum(axis=1)


def _accuracy(y: Array, P: Array, weights: Array) -> Array:
    return weighted_mean(P.argmax(axis=1) == y, weights)


def _rmse(y: Array, P: Array, weights: Array) -> Array:
    return np.sqrt(weighted_mean((P[:, 0] - y) ** 2, weights))


def _mae(y: Array, P: Array, weights: Array) -> Array:
    return weighted_mean(abs(P[:, 0] - y), weights)


def squared_misses(y: Array, P: Array) -> Array:
    """Return each row's squared error. For classes that is its Brier score, from 0 to 2."""
    if y.ndim == 2:  # tags, whose squared errors add up
        return ((P - y) ** 2).sum(axis=1)
    if P.shape[1] == 1:
        return (P[:, 0] - y) ** 2
    return (P**2).sum(axis=1) - 2 * P[np.arange(len(y)), y] + 1


def _brier(y: Array, P: Array, weights: Array) -> Array:
    return weighted_mean(squared_misses(y, P), weights)


def usual_probabilities(P: Array) -> Array:
    """Return each class's mean probability, which reads no label of these rows."""
    return np.maximum(P.mean(axis=0), LEAST_WEIGHT)


def answer_codes(P: Array, usual: Array | None = None) -> Array:
    """Return the likeliest class, or that which is furthest above its `usual` probability.

    The first rule gives the best accuracy, and the second the best balanced accuracy.
    """
    return (P if usual is None else P / usual).argmax(axis=1)


def _balanced_accuracy(y: Array, P: Array, weights: Array) -> Array:
    member = y[:, None] == np.unique(y)
    sizes = weights @ member
    hits = (weights * (answer_codes(P, usual_probabilities(P)) == y)) @ member
    return (hits / np.maximum(sizes, LEAST_WEIGHT)).sum(axis=1) / (sizes > 0).sum(axis=1)


def _ranked(y: Array, P: Array, weights: Array) -> tuple[Array, Array]:
    """The weights of the rarer class and of the other at each distinct score, highest first."""
    positive = rarer_class(y)
    order = np.argsort(-P[:, positive], kind="stable")
    starts = np.flatnonzero(np.diff(P[order, positive], prepend=np.inf))
    weights = weights[:, order]
    hit = y[order] == positive
    return np.add.reduceat(weights * hit, starts, 1), np.add.reduceat(weights * ~hit, starts, 1)


def rarer_class(y: Array) -> int:
    """Return the rarer of the classes 0 and 1, or 1 if they are equally common."""
    return 1 if np.mean(y) <= 0.5 else 0


def _average_precision(y: Array, P: Array, weights: Array) -> Array:
    hits, misses = _ranked(y, P, weights)
    precision = hits.cumsum(axis=1) / np.maximum((hits + misses).cumsum(axis=1), LEAST_WEIGHT)
    return (hits * precision).sum(axis=1) / hits.sum(axis=1)


def _roc_auc(y: Array, P: Array, weights: Array) -> Array:
    hits, misses = _ranked(y, P, weights)
    ahead = hits.cumsum(axis=1) - hits / 2
    return (ahead * misses).sum(axis=1) / (hits.sum(axis=1) * misses.sum(axis=1))


@dataclass(frozen=True)
class Metric:
    """With a `power`, it is that root of the mean of that power of the misses."""

    title: str
    compute: Weighted
    higher_is_better: bool
    binary: bool = False
    percent: bool = False
    power: int | None = None

    def of(self, y: Array, predictions: Array) -> float:
        return float(self.compute(y, predictions, np.ones((1, len(y))))[0])

    def shown(self, value: float) -> str:
        if self.percent:
            return f"{value:.1%}"
        return f"{value:,.0f}" if value >= _LEAST_WHOLE else f"{value:#.3g}"


CLASS_METRICS = {
    "accuracy": Metric("accuracy", _accuracy, higher_is_better=True, percent=True),
    "balanced_accuracy": Metric(
        "balanced accuracy", _balanced_accuracy, higher_is_better=True, percent=True
    ),
    "average_precision": Metric(
        "average precision", _average_precision, higher_is_better=True, binary=True
    ),
    "roc_auc": Metric("area under the ROC curve", _roc_auc, higher_is_better=True, binary=True),
}
NUMBER_METRICS = {
    "rmse": Metric("typical error (RMSE)", _rmse, higher_is_better=False, power=2),
    "mae": Metric("mean absolute error", _mae, higher_is_better=False, power=1),
}
TAG_METRICS = {
    "micro_f1": Metric("F1 score over all tags", micro_f1, higher_is_better=True, percent=True),
    "macro_f1": Metric("mean F1 score of a tag", macro_f1, higher_is_better=True, percent=True),
}
METRICS = CLASS_METRICS | NUMBER_METRICS | TAG_METRICS
#: It uses each probability, and not only the answer, so it tells models apart on fewer labels.
BRIER = Metric("Brier score", _brier, higher_is_better=False)


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, value: float, draws: Array) -> "Estimate":
        draws = draws[np.isfinite(draws)]
        low, high = np.quantile(draws, [0.025, 0.975]) if len(draws) else (np.nan, np.nan)
        return cls(float(value), float(min(low, value)), float(max(high, value)))


def wilson(share: float, n: float) -> Estimate:
    """An interval for a share that stays wide when all or none of n rows are right."""
    shrinkage = 1 + _Z_SQUARED / n
    centre = (share + _Z_SQUARED / 2 / n) / shrinkage
    half = Z * np.sqrt(share * (1 - share) / n + _Z_SQUARED / 4 / n**2) / shrinkage
    return Estimate(share, float(max(0.0, centre - half)), float(min(1.0, centre + half)))
