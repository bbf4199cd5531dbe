"""The quick model's score on the random labels, and whether more labels would raise it."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from contextures.choosing.goal import LabelsSoFar, Standing
from contextures.choosing.opinion import (
    LEAST_GROUPS,
    LEAST_RANDOM_LABELS,
    MOST_LABELS,
    labelled_rows,
    quick_selection,
)
from contextures.choosing.pool import Pool
from contextures.learning.error_decay import decay_exponent, more_labels_pay, skill_of
from contextures.learning.scores import PairedScores
from contextures.predictors.labelled import LabelledRows
from contextures.runtime.types import Array
from contextures.targets.metrics import METRICS, Estimate
from contextures.targets.outcome import Outcome
from contextures.targets.skips import SkippedShare

_LEAST_TO_FORECAST = 40  # random labels; the report too calls a smaller test rough
_FEWER = 4  # the score is compared with that from one in this many labels
# Doubling the labels is not worth less than half a point. But a model that removes under half of a
# guess's error may owe its score to a common class.
_WORTHWHILE_POINTS = 0.005
_REAL_SKILL = 0.5


@dataclass(frozen=True)
class ScoreForecast:
    """The score with twice the labels, and whether those `pay`."""

    doubled: float
    pay: bool


@dataclass(frozen=True)
class Score(Standing):
    """The model's score by the named `metric`, on `n_random` labels."""

    metric: str
    estimate: Estimate
    n_random: int
    forecast: ScoreForecast | None

    def in_words(self) -> str:
        metric = METRICS[self.metric]
        value, low, high = map(metric.shown, vars(self.estimate).values())
        text = f"The {metric.title} is about {value} ({low} to {high}), "
        text += f"on {self.n_random:,} random rows."
        if self.forecast is None:
            return text
        verdict = (
            "More labels still pay" if self.forecast.pay else "More labels have stopped paying"
        )
        doubled = metric.shown(self.forecast.doubled)
        return f"{text}\n{verdict}: twice as many would give about {doubled}."

    def as_json(self) -> dict[str, Any]:
        return {"score": {"metric": self.metric} | asdict(self.estimate)}


def live_score(pool: Pool, so_far: LabelsSoFar) -> Score | None:
    """Each random label is predicted without its own."""
    labels, tested = so_far.labels, np.flatnonzero(so_far.is_random)
    if labels is None or len(tested) < LEAST_RANDOM_LABELS:
        return None
    rows, name = labelled_rows(pool, labels), labels.target.default_metric
    outcome = _held_out(pool, rows, tested, 1)
    if outcome is None:
        return None
    values = labels.values[tested]
    paired = PairedScores(METRICS[name], values, rows.groups[tested], rows.rng("estimate"))
    guessed = np.tile(labels.targets[tested].mean(axis=0), (len(tested), 1))
    skipped = SkippedShare(len(tested), so_far.n_skipped)
    estimate = skipped.of_score(paired.score(outcome.outputs), METRICS[name], outcome, guessed)
    with_fewer = (
        _held_out(pool, rows, tested, _FEWER) if len(tested) >= _LEAST_TO_FORECAST else None
    )
    forecast = None if with_fewer is None else _forecast(with_fewer, outcome, name, estimate.value)
    return Score(name, estimate, len(tested), forecast)


def _held_out(pool: Pool, rows: LabelledRows, tested: Array, fewer: int) -> Outcome | None:
    predictions = np.zeros((len(rows), rows.target.n_outputs))
    for _, held in rows[tested].folds("estimate"):
        train = rows[~np.isin(rows.groups, rows.groups[tested[held]])].at_most(MOST_LABELS)
        train = train.at_most(len(train) // fewer)
        if len(np.unique(train.groups)) < LEAST_GROUPS:
            return None
        selection = quick_selection(pool, train)
        test = rows[tested[held]]
        outputs = selection.blend.predict(selection.heads, test)
        if selection.corrections:
            outputs = selection.corrections.after_both(outputs, test.labels.rows)
        predictions[tested[held]] = outputs
    return rows.target.outcome(rows.labels.values[tested], predictions[tested], rows.groups[tested])


def _forecast(with_fewer: Outcome, now: Outcome, metric: str, score: float) -> ScoreForecast:
    skill = skill_of(now, now.truth)
    exponent = decay_exponent([with_fewer, now], [1, _FEWER], skill)
    if not METRICS[metric].higher_is_better:
        return ScoreForecast(score * 2**-exponent, more_labels_pay(score, exponent))
    gain = (1 - score) * (1 - 2**-exponent)
    is_as_good_as_done = gain < _WORTHWHILE_POINTS and skill > _REAL_SKILL
    return ScoreForecast(
        score + gain, more_labels_pay(1 - score, exponent) and not is_as_good_as_done
    )
