"""Would more labels help: the model's error with fewer, and a forecast of it with more."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from contextures.evaluation.comparison import on_new_rows, outcome_of, paired_scores
from contextures.evaluation.nested import HeldOut, quietly
from contextures.learning.error_decay import decay_exponent, more_labels_pay, skill_of
from contextures.predictors.methods import FittedMethod
from contextures.runtime.resources import parallel
from contextures.runtime.types import Array
from contextures.targets.metrics import METRICS, Estimate, Z

#: The curve's earlier points have one in this many of a fold's training labels.
_FRACTIONS = (4, 2)
_LEAST_LABELS = 8  # at the curve's first point
_MOST_LABELS = 2000  # at its second point, which bounds the cost
_GROWTH = (2, 4)

# The exponent's standard error is this, and this share of its size.
_EXPONENT_ERROR = 0.05
_RELATIVE_EXPONENT_ERROR = 0.3


@dataclass(frozen=True)
class _Point:
    n_labels: float
    predictions: Array


def learning_curve(held: HeldOut, metric: str) -> dict[str, Any] | None:
    """Return the curve's "points" and the "forecast", or None if the labels are too few.

    An error is the metric itself if lower is better, and else one less the metric.
    """
    n_training = np.mean([len(train) for _, train, _ in held.folds()])
    if n_training < _LEAST_LABELS * _FRACTIONS[0]:
        return None
    thinning = max(1.0, n_training / _FRACTIONS[-1] / _MOST_LABELS)
    with quietly():
        points = parallel(lambda fraction: _with_fewer(held, fraction * thinning), _FRACTIONS)
    points.append(_Point(float(n_training), held.of_kept))
    paired = paired_scores(held, METRICS[metric])
    errors = [_as_error(paired.score(point.predictions), metric) for point in points]
    exponent = _exponent(held, points)
    n_labels = len(held.plan.rows)

    def stated(error: Estimate, predictions: Array) -> dict[str, float]:
        tested = _as_error(error, metric)  # the same step turns an error back into a score
        widened = on_new_rows(held, METRICS[metric], tested, predictions)
        return asdict(error if widened is tested else _as_error(widened, metric))

    forecast = [
        {"labels": factor * n_labels, "error": stated(error, held.of_kept)}
        for factor in _GROWTH
        for error in [_forecast(errors[-1], factor * n_labels / n_training, exponent)]
    ]
    return {
        "points": [
            {"labels": round(point.n_labels), "error": stated(error, point.predictions)}
            for point, error in zip(points, errors, strict=True)
        ],
        "forecast": forecast,
        "exponent": exponent,
        "more_labels_pay": more_labels_pay(errors[-1].value, exponent),
    }


def _with_fewer(held: HeldOut, fraction: float) -> _Point:
    rows = held.plan.rows

    def of_fold(fold: tuple[FittedMethod, Array, Array]) -> tuple[int, Array, Array]:
        fitted, train, test = fold
        _, part = rows[train].split(round(len(train) / fraction))
        return len(part), test, fitted.again(train[part]).predict(test)

    predictions = np.empty_like(held.of_kept)
    outcomes = parallel(of_fold, held.folds())
    for _, test, outputs in outcomes:
        predictions[np.searchsorted(held.plan.tested, test)] = outputs
    return _Point(float(np.mean([size for size, _, _ in outcomes])), predictions)


def _as_error(score: Estimate, metric: str) -> Estimate:
    if METRICS[metric].higher_is_better:
        return Estimate(1 - score.value, 1 - score.high, 1 - score.low)
    return score


def _exponent(held: HeldOut, points: list[_Point]) -> float:
    outcomes = [replace(outcome_of(held), outputs=point.predictions) for point in points]
    skill = skill_of(outcomes[-1], held.labels.targets)
    return decay_exponent(outcomes, [point.n_labels for point in points], skill)


def _forecast(now: Estimate, growth: float, exponent: float) -> Estimate:
    """Scale today's error, and widen its interval by the doubt about the exponent."""
    factor = growth**-exponent
    doubt = Z * np.log(growth) * (_EXPONENT_ERROR + _RELATIVE_EXPONENT_ERROR * exponent)
    if now.value <= 0:  # weights may round a perfect score to just above 1
        return Estimate(0.0, 0.0, now.high * factor)
    below, above = (np.log(max(end, 1e-300) / now.value) for end in (now.low, now.high))
    value = now.value * factor
    low = value * np.exp(-np.hypot(below, doubt))
    high = min(value * np.exp(np.hypot(above, doubt)), now.high)  # more labels do no harm
    return Estimate(float(value), float(low), float(high))
