"""What the tested labels show about the guesses, and what the model may promise with or without."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from contextures.data.labels.guesses import Guesses
from contextures.evaluation.comparison import outcome_of
from contextures.evaluation.nested import HeldOut
from contextures.evaluation.skips import skipped_by_fold
from contextures.learning.scores import PairedScores
from contextures.predictors.guessing import Guessing
from contextures.predictors.stages import Fit
from contextures.runtime.types import Array
from contextures.targets import Target
from contextures.targets.metrics import METRICS
from contextures.targets.outcome import Outcome
from contextures.targets.skips import SkippedShare

_LEAST_TESTED = 5  # fewer rows of a kind say nothing of that kind


@dataclass(frozen=True)
class Cases:
    """The model's outcome on all tested rows `without` their guesses, on those that are `guessed`,
    and on those whose guess is `empty`. The last two are None if they are too few.
    """

    without: Outcome
    guessed: Outcome | None
    empty: Outcome | None

    @classmethod
    def of(cls, fit: Fit, held: HeldOut, target: Target, places: Array) -> "Cases | None":
        """Go by the tested rows at `places`. Return None unless the saved model reads guesses."""
        guesses = fit.problem.guesses
        if guesses is None or fit.model.guessing is None:
            return None
        whole = outcome_of(held, target)
        by_fold = skipped_by_fold(fit, held)
        skipped = np.concatenate([np.zeros(0, np.int64), *(rows for _, rows in by_fold)])
        plain = [each.function(fit.problem.prepared(each.scaling, rows)) for each, rows in by_fold]
        of_skipped = np.concatenate(plain) if plain else None
        without = replace(whole, outputs=held.predictions["without_guess"], of_skipped=of_skipped)

        def part(marks: Array) -> Outcome | None:
            own = places[marks[held.labels.rows[places]]]
            if len(own) < _LEAST_TESTED:
                return None
            of_skipped = whole.skipped[marks[skipped]]
            return replace(whole.only(own), of_skipped=of_skipped if len(of_skipped) else None)

        return cls(without.only(places), part(guesses.is_given), part(~guesses.is_given))

    def added_to(self, guessing: Guessing) -> Guessing:
        """If the test has seen too few guesses to vouch for them, the model goes by none."""
        if self.guessed is None:
            return replace(guessing, correction=None)
        of_empty = self.empty and self.empty.record
        return replace(guessing, of_guessed=self.guessed.record, of_empty=of_empty)


def with_guesses_alone(fit: Fit, held: HeldOut) -> HeldOut:
    """Add the guesses as a method. Where there is none, it answers as if there were no columns."""
    if fit.problem.guesses is None:
        return held
    guesses = fit.problem.guesses[held.labels.rows]
    is_usable = guesses.is_given & ~guesses.is_other
    outputs = np.where(is_usable[:, None], guesses.as_outputs(), held.predictions["guess"])
    return replace(held, predictions=held.predictions | {"guesses_alone": outputs})


def count_guesses(guesses: Guesses) -> dict[str, Any]:
    """Return the summary's `guesses`, as far as that needs no test."""
    return {
        "column": guesses.name,
        "rows": int(guesses.is_given.sum()),
        "of_rows": len(guesses.is_given),
        "of_other_classes": int(guesses.is_other.sum()),
        "tested": 0,
        "score": None,
        "errors": None,
        "trust_without": None,
    }


def judge_guesses(fit: Fit, held: HeldOut, places: Array, cases: Cases | None) -> dict[str, Any]:
    """Return the summary's `guesses`. Their `score` is on the tested rows that have one.

    Their `errors` are counted on those at the `places`, which are like a uniform draw.
    """
    assert fit.problem.guesses
    section = count_guesses(fit.problem.guesses)
    tested = fit.problem.guesses[held.labels.rows]
    given, counted = np.flatnonzero(tested.is_given), places[tested.is_given[places]]
    section |= {"tested": len(given), "trust_without": cases and cases.without.trust()}
    if len(counted) < _LEAST_TESTED:
        return section
    own, labels, groups = tested[given], held.labels[given], held.plan.groups[given]
    target = labels.target
    metric = METRICS[target.default_metric]
    # A class that no label has is wrong, as is any other than the row's own.
    wrong = np.roll(labels.targets, 1, axis=1)
    outputs = np.where(own.is_other[:, None], wrong, own.as_outputs())
    rng, weights = (
        held.plan.rows.rng("bootstrap"),
        None if held.weights is None else held.weights[given],
    )
    paired = PairedScores(metric, labels.values, groups, rng, row_weights=weights)
    outcome = target.outcome(labels.values, outputs, groups)
    skipped = SkippedShare(len(held.labels), len(outcome_of(held).skipped))
    score = skipped.of_score(
        paired.score(outputs), metric, outcome, held.predictions["guess"][given]
    )
    errors = target.errors_of_guesses(
        held.labels.values[counted], tested.values[counted], tested.is_other[counted]
    )
    return section | {"score": {"metric": target.default_metric, **asdict(score)}, "errors": errors}
