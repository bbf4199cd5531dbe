"""Each method's score on the held-out labels, and which differences those labels show."""

from dataclasses import dataclass, replace

import numpy as np

from contextures.evaluation.nested import HeldOut, Predictions
from contextures.evaluation.periods import for_next_period
from contextures.learning.scores import PairedScores
from contextures.runtime.advice import (
    in_lines,
    rerun,
)
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array
from contextures.targets import Target
from contextures.targets.metrics import METRICS, Estimate, Metric
from contextures.targets.outcome import Outcome
from contextures.targets.skips import SkippedShare

# A gain of under this share of a guess's score is rounding, however steady it is.
_LEAST_GAIN = 0.002
# Two nearly equal models can differ steadily in their Brier scores, by less than this share.
_LEAST_BRIER_SHARE = 0.1
# The Brier score decides only if the metric agrees, by this share of its interval's half-width.
_LEAST_AGREEMENT = 0.4
# If one row holds this share of the squared error, rarer and larger misses are likely.
_DOMINANT_ROW_SHARE = 0.3
_ROWS_THAT_SHOULD_DILUTE_IT = 30
_FEW_GROUPS = 8
# Where every label is both tested and trained on, an easy sample flatters all the folds at once.
# Wilson's interval then covers about 85% of the time, and needs to be a quarter wider.
_WORTH_IN_CROSS_VALIDATION = 0.64


@dataclass(frozen=True)
class Difference:
    """Whether one method is "better", "worse" or shows "no difference", and on what evidence.

    `shown_by` is "metric" or "brier", or None without a difference.
    """

    direction: str
    shown_by: str | None


@dataclass(frozen=True)
class Comparison:
    """Each method's score, and the model's gain over each other method.

    For classes there are the same in the Brier score. `beat_guessing` lists the methods that are
    better than ignoring the columns.
    """

    metric: str
    scores: dict[str, Estimate]
    gains: dict[str, Estimate]
    brier_scores: dict[str, Estimate]
    brier_gains: dict[str, Estimate]
    differences: dict[str, Difference]
    beat_guessing: list[str]


def outcome_of(held: HeldOut, target: Target | None = None) -> Outcome:
    """A `target` with another rule for answering may take the place of the labels' own."""
    target = target or held.labels.target
    outcome = target.outcome(held.labels.values, held.of_kept, held.plan.groups)
    return replace(outcome, of_skipped=held.of_skipped)


def paired_scores(held: HeldOut, metric: Metric, is_trained: bool = True) -> PairedScores:
    """Return the resamples of the tested rows, which are the same each time."""
    rng = held.plan.rows.rng("bootstrap")
    tests_every_label = len(held.plan.tested) == len(held.plan.rows.labels)
    worth = _WORTH_IN_CROSS_VALIDATION if tests_every_label and is_trained else 1.0
    values, groups = held.labels.values, held.plan.groups
    return PairedScores(metric, values, groups, rng, worth=worth, row_weights=held.weights)


def on_new_rows(held: HeldOut, metric: Metric, tested: Estimate, predictions: Array) -> Estimate:
    """Return what the `tested` score of some `predictions` says of rows that are yet to come."""
    tested = for_next_period(held, metric, tested, predictions)
    outcome = replace(outcome_of(held), outputs=predictions)
    return _skipped_share(held).of_score(tested, metric, outcome, held.predictions["guess"])


def _skipped_share(held: HeldOut) -> SkippedShare:
    return SkippedShare(len(held.labels), len(outcome_of(held).skipped))


def compare(held: HeldOut, metric: str) -> Comparison:
    predictions = dict(held.predictions)
    predictions["guess"] = outcome_of(held).chance(predictions["guess"])
    if held.weights is not None:  # the labels' own mean is not that of the rows
        usual = np.average(held.labels.targets, axis=0, weights=held.weights)
        predictions["guess"] = np.tile(usual, (len(held.labels), 1))
    by_metric = paired_scores(held, METRICS[metric])
    second = held.labels.target.second_metric
    by_brier = paired_scores(held, second) if second else None
    judge = _Judge(predictions, by_metric, by_brier)
    rivals = [name for name in predictions if name != "model"]
    skipped = _skipped_share(held)
    _note_rough_intervals(held, metric)
    if "guesses_alone" in predictions:  # they learned nothing from the labels that test them
        untrained = paired_scores(held, METRICS[metric], is_trained=False)
        judge.scores["guesses_alone"] = untrained.score(predictions["guesses_alone"])
    return Comparison(
        metric=metric,
        scores={
            name: on_new_rows(held, METRICS[metric], score, predictions[name])
            for name, score in judge.scores.items()
        },
        gains={name: skipped.of_gain(judge.gain("model", name)) for name in rivals},
        brier_scores={
            name: on_new_rows(held, second, score, predictions[name])
            for name, score in judge.brier_scores.items()
            if second
        },
        brier_gains={
            name: skipped.of_gain(judge.brier_gain("model", name)) for name in rivals if second
        },
        differences={name: judge.difference("model", name) for name in rivals},
        beat_guessing=[
            name
            for name in ("model", "linear", "trees")
            if judge.difference(name, "guess").direction == "better"
        ],
    )


class _Judge:
    def __init__(
        self, predictions: Predictions, by_metric: PairedScores, by_brier: PairedScores | None
    ) -> None:
        self.predictions = predictions
        self.by_metric = by_metric
        self.by_brier = by_brier
        self.scores = {name: by_metric.score(each) for name, each in predictions.items()}
        self.brier_scores = {
            name: by_brier.score(each) for name, each in predictions.items() if by_brier
        }

    def gain(self, ours: str, theirs: str) -> Estimate:
        return self.by_metric.gain(self.predictions[ours], self.predictions[theirs])

    def brier_gain(self, ours: str, theirs: str) -> Estimate:
        assert self.by_brier is not None
        return self.by_brier.gain(self.predictions[ours], self.predictions[theirs])

    def difference(self, ours: str, theirs: str) -> Difference:
        gain = self.gain(ours, theirs)
        direction = "better" if gain.value > 0 else "worse"
        if abs(gain.value) <= _LEAST_GAIN * self.scores["guess"].value:
            return Difference("no difference", None)
        if gain.low > 0 or gain.high < 0:
            return Difference(direction, "metric")
        # A guess is always sure of itself, so its Brier score is poor however often it is right.
        if self.by_brier and theirs != "guesses_alone" and self._brier_confirms(gain, ours, theirs):
            return Difference(direction, "brier")
        return Difference("no difference", None)

    def _brier_confirms(self, gain: Estimate, ours: str, theirs: str) -> bool:
        brier = self.brier_gain(ours, theirs)
        larger = max(self.brier_scores[name].value for name in (ours, theirs))
        is_clear = brier.low > 0 if gain.value > 0 else brier.high < 0
        is_large = abs(brier.value) >= _LEAST_BRIER_SHARE * larger
        agrees = abs(gain.value) >= _LEAST_AGREEMENT * (gain.high - gain.low) / 2
        return is_clear and is_large and agrees


def _note_rough_intervals(held: HeldOut, metric: str) -> None:
    n_groups = int(held.plan.groups.max()) + 1
    if n_groups < _FEW_GROUPS:
        notify(
            Code.ROUGH_INTERVAL,
            f"The test rests on only {n_groups} groups, so its intervals are wide and rough. Label "
            "rows from more groups.",
        )
    if metric != "rmse" or len(held.labels) < _ROWS_THAT_SHOULD_DILUTE_IT:
        return
    squares = (held.of_kept[:, 0] - held.labels.values) ** 2
    if squares.max() > _DOMINANT_ROW_SHARE * squares.sum():
        notify(
            Code.ROUGH_INTERVAL,
            in_lines(
                f"One row holds {squares.max() / squares.sum():.0%} of the squared error, so new "
                "rows may bring larger misses than the interval allows. Check that row's label.",
                rerun("Or judge by the mean absolute error, which is steadier", metric="mae"),
            ),
        )
