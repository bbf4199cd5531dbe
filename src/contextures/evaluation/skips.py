"""What the test's models answer for the random rows that the labeller skipped."""

import numpy as np

from contextures.evaluation.nested import HeldOut
from contextures.predictors.methods import FittedMethod
from contextures.predictors.stages import Fit
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array


def skipped_by_fold(fit: Fit, held: HeldOut) -> list[tuple[FittedMethod, Array]]:
    """Deal the skipped rows to the folds' methods, in the same way each time.

    If only some of the random labels were tested, the same share of the skipped rows is taken.
    """
    skipped = fit.examples.skipped_rows()
    if not len(skipped):
        return []
    count = int(np.ceil(len(skipped) * len(held.labels) / fit.examples.n_random_labels()))
    taken = held.plan.rows.rng("skipped").permutation(skipped)[:count]
    parts = np.array_split(taken, len(held.fitted))
    return [(fitted, rows) for fitted, rows in zip(held.fitted, parts, strict=True) if len(rows)]


def predict_skipped(fit: Fit, held: HeldOut) -> Array | None:
    """Return the folds' outputs for the skipped rows, or None if there are none."""
    skipped = fit.examples.skipped_rows()
    if not len(skipped):
        return None
    outputs = [fitted.at(fit.problem, rows) for fitted, rows in skipped_by_fold(fit, held)]
    n_answered = fit.examples.n_random_labels()
    n_drawn = n_answered + len(skipped)
    notify(
        Code.SKIPPED_RANDOM_ROWS,
        f"The labeller skipped {len(skipped):,} of the {n_drawn:,} random rows, which may be the "
        "hardest. So the scores count them as guesses, and intervals and promises allow for a "
        "wrong answer on each. To narrow those, label the skipped rows and fit again.",
    )
    return np.concatenate(outputs)
