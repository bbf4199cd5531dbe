"""Metrics on held-out rows, and paired bootstrap intervals for their differences."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from contextures.runtime.types import Array

#: Takes labels (n,), predictions (n, outputs) and row weights (draws, n); gives (draws,).
Weighted = Callable[[Array, Array, Array], Array]


def _mean(values: Array, weights: Array) -> Array:
    return weights @ values / weights.sum(axis=1)


def _balanced_accuracy(y: Array, P: Array, weights: Array) -> Array:
    member = y[:, None] == np.unique(y)
    sizes, hits = weights @ member, (weights * (P.argmax(axis=1) == y)) @ member
    return (hits / np.maximum(sizes, 1e-12)).sum(axis=1) / (sizes > 0).sum(axis=1)


def _ranked(y: Array, P: Array, weights: Array) -> tuple[Array, Array]:
    """The weights of the rarer class and of the other at each distinct score, highest first."""
    positive = rarer_class(y)
    order = np.argsort(-P[:, positive], kind="stable")
    starts = np.flatnonzero(np.diff(P[order, positive], prepend=np.inf))
    weights, hit = weights[:, order], y[order] == positive
    return np.add.reduceat(weights * hit, starts, 1), np.add.reduceat(weights * ~hit, starts, 1)


def rarer_class(y: Array) -> int:
    return int(np.mean(y) <= 0.5)


def _average_precision(y: Array, P: Array, weights: Array) -> Array:
    hits, misses = _ranked(y, P, weights)
    precision = hits.cumsum(axis=1) / np.maximum((hits + misses).cumsum(axis=1), 1e-12)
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
    "accuracy": Metric(
        "accuracy", lambda y, P, w: _mean(P.argmax(axis=1) == y, w), True, True, percent=True
    ),
    "balanced_accuracy": Metric("balanced accuracy", _balanced_accuracy, True, True, percent=True),
    "average_precision": Metric("average precision", _average_precision, True, True, binary=True),
    "roc_auc": Metric("area under the ROC curve", _roc_auc, True, True, binary=True),
    "rmse": Metric(
        "typical error (RMSE)", lambda y, P, w: np.sqrt(_mean((P[:, 0] - y) ** 2, w)), False, False
    ),
    "mae": Metric("mean absolute error", lambda y, P, w: _mean(abs(P[:, 0] - y), w), False, False),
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
    centre = (share + 1.92 / n) / (1 + 3.84 / n)
    half = 1.96 * np.sqrt(share * (1 - share) / n + 0.96 / n**2) / (1 + 3.84 / n)
    return Estimate(share, float(centre - half), float(centre + half))


class PairedScores:
    """Scores of several methods' predictions under the same resamples of whole groups."""

    def __init__(
        self, metric: Metric, y: Array, groups: Array, rng: np.random.Generator, draws: int = 1000
    ) -> None:
        self.metric, self.y = metric, y
        group = np.unique(groups, return_inverse=True)[1]
        self.n_groups = n = int(group.max()) + 1
        self.weights = np.vstack([np.ones(n), rng.multinomial(n, np.full(n, 1 / n), draws)])[
            :, group
        ]
        # A few disagreements that all go one way prove little, so each draw may add one each way.
        self.doubt = (rng.poisson(1, draws) - rng.poisson(1, draws)) / len(y) * metric.percent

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
        draws = (self._draws(ours) - self._draws(theirs)) * (
            1 if self.metric.higher_is_better else -1
        )
        # Percentiles of a bootstrap are too narrow on few groups: widen them as Student's t does.
        widen = (
            student(self.n_groups - 1) / 1.96 * np.sqrt(self.n_groups / max(self.n_groups - 1, 1))
        )
        spread = draws[0] + widen * (draws[1:] - draws[0]) + self.doubt
        return Estimate.of(draws[0], spread.clip(-1, 1) if self.metric.classes else spread)


def student(degrees: int) -> float:
    return float(stdtrit(max(degrees, 1), 0.975))
