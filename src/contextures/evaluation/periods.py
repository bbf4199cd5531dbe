"""Where data drifts, the next period differs from the tested ones as those do from each other."""

import numpy as np

from contextures.evaluation.nested import HeldOut
from contextures.learning.scores import student
from contextures.runtime.types import Array
from contextures.targets.metrics import LEAST_WEIGHT, Estimate, Metric

_PERIODS = 3  # as many as a forward test has folds


def for_next_period(held: HeldOut, metric: Metric, tested: Estimate, outputs: Array) -> Estimate:
    """Widen the `tested` score of some `outputs` to Student's interval for one more period."""
    if held.plan.drift_times is None:
        return tested
    in_order = np.argsort(held.plan.drift_times[held.plan.tested], kind="stable")
    weights = np.zeros((_PERIODS, len(in_order)))
    for period, rows in enumerate(np.array_split(in_order, _PERIODS)):
        weights[period, rows] = 1 if held.weights is None else held.weights[rows]
    with np.errstate(invalid="ignore", divide="ignore"):
        scores = metric.compute(held.labels.values, outputs, weights)
    scores = scores[np.isfinite(scores)]  # a period may lack the class that is ranked
    if metric.higher_is_better:
        reach = _reach(scores) if len(scores) > 1 else 1.0
        low, high = max(tested.value - reach, 0.0), min(tested.value + reach, 1.0)
    else:  # an error grows and shrinks by factors
        factor = float(np.exp(_reach(np.log(np.maximum(scores, LEAST_WEIGHT)))))
        low, high = tested.value / factor, tested.value * factor
    return Estimate(tested.value, min(low, tested.low), max(high, tested.high))


def _reach(values: Array) -> float:
    """Return how far one more of these values may lie from their mean."""
    count = len(values)
    return float(student(count - 1) * values.std(ddof=1) * np.sqrt(1 + 1 / count))
