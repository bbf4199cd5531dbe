"""Metrics on held-out rows, and paired bootstrap intervals for their differences."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from contextures.runtime.types import Array

#: Takes labels (n,), predictions (n, outputs) and row weights (draws, n); gives (draws,).
Weighted = Callable[[Array, Array, Array], Array]
# A floor for denominators, since a resample may give no weight to a class or to the top scores.
_LEAST_WEIGHT = 1e-12
# The standard normal's quantile for a 95% interval, and its square.
_Z = 1.96
_Z_SQUARED = 3.84


def _mean(values: Array, weights: Array) -> Array:
    return weights @ values / weights.sum(axis=1)


def _accuracy(y: Array, P: Array, weights: Array) -> Array:
    return _mean(P.argmax(axis=1) == y, weights)


def _rmse(y: Array, P: Array, weights: Array) -> Array:
    return np.sqrt(_mean((P[:, 0] - y) ** 2, weights))


def _mae(y: Array, P: Array, weights: Array) -> Array:
    return _mean(abs(P[:, 0] - y), weights)


def _balanced_accuracy(y: Array, P: Array, weights: Array) -> Array:
    member = y[:, None] == np.unique(y)
    sizes = weights @ member
    hits = (weights * (P.argmax(axis=1) == y)) @ member
    return (hits / np.maximum(sizes, _LEAST_WEIGHT)).sum(axis=1) / (sizes > 0).sum(axis=1)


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
    precision = hits.cumsum(axis=1) / np.maximum((hits + misses).cumsum(axis=1), _LEAST_WEIGHT)
    return (hits * precision).sum(axis=1) / hits.sum(axis=1)


def _roc_auc(y: Array, P: Array, weights: Array) -> Array:
    hits, misses = _ranked(y, P, weights)
    ahead = hits.cumsum(axis=1) - hits / 2
    return (ahead * misses).sum(axis=1) / (hits.sum(axis=1) * misses.sum(axis=1))


@dataclass(frozen=True)
class Metric:
    title: str
    compute: Weighted
    higher_is_better: bool
    classes: bool
    binary: bool = False
    percent: bool = False


METRICS = {
    "accuracy": Metric("accuracy", _accuracy, higher_is_better=True, classes=True, percent=True),
    "balanced_accuracy": Metric(
        "balanced accuracy", _balanced_accuracy, higher_is_better=True, classes=True, percent=True
    ),
    "average_precision": Metric(
        "average precision", _average_precision, higher_is_better=True, classes=True, binary=True
    ),
    "roc_auc": Metric(
        "area under the ROC curve", _roc_auc, higher_is_better=True, classes=True, binary=True
    ),
    "rmse": Metric("typical error (RMSE)", _rmse, higher_is_better=False, classes=False),
    "mae": Metric("mean absolute error", _mae, higher_is_better=False, classes=False),
}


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
    half = _Z * np.sqrt(share * (1 - share) / n + _Z_SQUARED / 4 / n**2) / shrinkage
    return Estimate(share, float(centre - half), float(centre + half))


class PairedScores:
    """Scores of several methods' predictions under the same resamples of whole groups."""

    def __init__(
        self, metric: Metric, y: Array, groups: Array, rng: np.random.Generator, draws: int = 1000
    ) -> None:
        self.metric = metric
        self.y = y
        group = np.unique(groups, return_inverse=True)[1]
        n_groups = int(group.max()) + 1
        self.n_groups = n_groups
        resamples = rng.multinomial(n_groups, np.full(n_groups, 1 / n_groups), draws)
        # The first row of weights is the data as it is, and each later row is a resample.
        self.weights = np.vstack([np.ones(n_groups), resamples])[:, group]
        # A few disagreements that all go one way prove little, so each draw may add one each way.
        disagreements = rng.poisson(1, draws) - rng.poisson(1, draws)
        self.doubt = disagreements / len(y) if metric.percent else np.zeros(draws)

    def _draws(self, predictions: Array) -> Array:
        with np.errstate(invalid="ignore", divide="ignore"):
            return self.metric.compute(self.y, predictions, self.weights)

    def score(self, predictions: Array) -> Estimate:
        draws = self._draws(predictions)
        found = Estimate.of(draws[0], draws[1:])
        if not self.metric.percent:
            return found
        least = wilson(found.value, len(self.y))
        return Estimate(found.value, min(found.low, least.low), max(found.high, least.high))

    def gain(self, ours: Array, theirs: Array) -> Estimate:
        """How much better `ours` is than `theirs`; positive is better for every metric."""
        sign = 1 if self.metric.higher_is_better else -1
        draws = sign * (self._draws(ours) - self._draws(theirs))
        # Percentiles of a bootstrap are too narrow on few groups: widen them as Student's t does.
        degrees = max(self.n_groups - 1, 1)
        widen = student(degrees) / _Z * np.sqrt(self.n_groups / degrees)
        spread = draws[0] + widen * (draws[1:] - draws[0]) + self.doubt
        return Estimate.of(draws[0], spread.clip(-1, 1) if self.metric.classes else spread)


def student(degrees: int) -> float:
    """Return the quantile of Student's t that gives a 95% interval."""
    return float(stdtrit(max(degrees, 1), 0.975))
