"""Intervals for scores on held-out rows, and paired bootstrap intervals for their differences."""

import numpy as np
from scipy.special import stdtrit

from contextures.runtime.types import Array
from contextures.targets.metrics import (
    LEAST_WEIGHT,
    METRICS,
    Estimate,
    Metric,
    Z,
    weighted_mean,
    wilson,
)

# A sample seldom holds a skewed error's largest values. With the usual 2.5% at the upper end,
# intervals on 100 lognormal errors cover 83% of the time, and with this share over 90%.
_UPPER_TAIL = 0.01
# The saved model is another fit than the tested ones, which resampling their misses cannot see.
_WIDENING_FOR_REFITTING = 1.4
_LEAST_GROUPS_TO_STUDENTISE = 20  # the standard error of fewer is itself too erratic
_LONGEST_LOG_REACH = 4.0  # where one row holds all the error, the bound would be absurd


class PairedScores:
    """Scores of several methods' predictions under the same resamples of whole groups.

    For an accuracy's interval, each row is `worth` this share of an independent one. Rows
    that were drawn with unequal chances have `row_weights`.
    """

    def __init__(
        self,
        metric: Metric,
        y: Array,
        groups: Array,
        rng: np.random.Generator,
        draws: int = 1000,
        worth: float = 1.0,
        row_weights: Array | None = None,
    ) -> None:
        self.row_weights = np.ones(len(y)) if row_weights is None else row_weights
        self.worth = worth * self.row_weights.mean() ** 2 / (self.row_weights**2).mean()  # Kish's
        self.metric = metric
        self.y = y
        group = np.unique(groups, return_inverse=True)[1]
        n_groups = int(group.max()) + 1
        self.group = group
        self.n_groups = n_groups
        resamples = rng.multinomial(n_groups, np.full(n_groups, 1 / n_groups), draws)
        # The first row of weights is the data as it is, and each later row is a resample.
        self.group_weights = np.vstack([np.ones(n_groups), resamples])
        self.weights = self.group_weights[:, group] * self.row_weights
        # Percentiles of a bootstrap are too narrow on few groups: widen them as Student's t does.
        degrees = max(n_groups - 1, 1)
        self.widening = student(degrees) / Z * np.sqrt(n_groups / degrees)
        # A few disagreements that all go one way prove little, so each draw may add one each way.
        disagreements = rng.poisson(1, draws) - rng.poisson(1, draws)
        self.doubt = disagreements / len(y) if metric.percent else np.zeros(draws)

    def _draws(self, predictions: Array) -> Array:
        with np.errstate(invalid="ignore", divide="ignore"):
            return self.metric.compute(self.y, predictions, self.weights)

    def score(self, predictions: Array) -> Estimate:
        draws = self._draws(predictions)
        if self.metric.power:
            return self._of_misses(draws, abs(predictions[:, 0] - self.y), self.metric.power)
        most = 1 if self.metric.higher_is_better else np.inf
        found = Estimate.of(draws[0], self._widened(draws).clip(0, most))
        if not self.metric.percent:
            return found
        least = wilson(found.value, self.worth * len(self.y))
        if self.metric is METRICS["accuracy"] and self.n_groups == len(self.y):
            return least  # it is made for independent rows
        return Estimate(found.value, min(found.low, least.low), max(found.high, least.high))

    def gain(self, ours: Array, theirs: Array) -> Estimate:
        """How much better `ours` is than `theirs`; positive is better for every metric."""
        sign = 1 if self.metric.higher_is_better else -1
        draws = sign * (self._draws(ours) - self._draws(theirs))
        spread = self._widened(draws) + self.doubt
        is_share = self.metric.higher_is_better
        return Estimate.of(draws[0], spread.clip(-1, 1) if is_share else spread)

    def mean(self, values: Array) -> Estimate:
        """Estimate the mean of a value that each row has."""
        draws = weighted_mean(values, self.weights)
        return Estimate.of(draws[0], self._widened(draws))

    def _widened(self, draws: Array) -> Array:
        return draws[0] + self.widening * (draws[1:] - draws[0])

    def _of_misses(self, draws: Array, misses: Array, power: int) -> Estimate:
        """Work on a log scale, since an error cannot be negative and is skewed upwards."""
        if not draws[0]:
            return Estimate(0.0, 0.0, 0.0)
        logs = np.log(np.maximum(draws / draws[0], LEAST_WEIGHT))
        widening = max(self.widening, _WIDENING_FOR_REFITTING)
        found = Estimate.of(draws[0], draws[0] * np.exp(widening * logs[1:]))
        if self.n_groups < _LEAST_GROUPS_TO_STUDENTISE:
            return found
        reach = self._studentised_reach((misses / misses.max()) ** power)
        high = found.value * float(np.exp(reach / power))
        return Estimate(found.value, found.low, max(found.high, high))

    def _studentised_reach(self, losses: Array) -> float:
        """Return how far the logarithm of the mean loss may lie above its estimate.

        A resample that lacks the largest losses has a small mean and also a small standard error.
        How far such resamples fall short shows how far the sample may fall short of the truth.
        """
        totals = np.bincount(self.group, losses * self.row_weights)
        sizes = np.bincount(self.group, self.row_weights)
        sums = np.maximum(self.group_weights @ totals, LEAST_WEIGHT)
        means = sums / (self.group_weights @ sizes)
        squares = self.group_weights * (totals - means[:, None] * sizes) ** 2
        log_errors = np.maximum(np.sqrt(squares.sum(axis=1)) / sums, LEAST_WEIGHT)
        shortfalls = np.log(means[0] / means[1:]) / log_errors[1:]
        reach = log_errors[0] * np.quantile(shortfalls, 1 - _UPPER_TAIL)
        return float(min(reach, _LONGEST_LOG_REACH))


def student(degrees: int) -> float:
    """Return the quantile of Student's t that gives a 95% interval."""
    return float(stdtrit(max(degrees, 1), 0.975))
