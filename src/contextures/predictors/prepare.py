"""Stage 1, prepare: turn the input into features, and say which labels are held out together."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from contextures.core.kernels import Gaussian, mean_squared_spread
from contextures.core.labels import EncodedLabels
from contextures.core.sample import Sample, distinct
from contextures.data.input import HoldOut, Input
from contextures.data.labels.guesses import Guesses
from contextures.data.preparation import Preparation
from contextures.data.sequences.samples import model_input
from contextures.encoders.thinning import spread_rows
from contextures.learning.folds import linked
from contextures.learning.ridge import tune_kernel
from contextures.predictors.defaults import LEAST_UNIQUE_SHARE, SCALING_GAMMAS, SCALING_LABELS
from contextures.predictors.examples import Examples
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.near_copies import near_copies
from contextures.predictors.settings import Settings
from contextures.runtime.errors import InputError
from contextures.runtime.notices import Code, holding, notify
from contextures.runtime.types import Array

_NOTED_NEAR_COPY_SHARE = 0.1  # fewer near-copies could not have moved the score much


@dataclass(frozen=True, eq=False)
class Scaling:
    """One way to turn the input into features, and the labelled rows under it."""

    preparation: Preparation
    labelled: LabelledRows


@dataclass(frozen=True)
class Problem:
    """All that is known before anything is learned.

    There is one scaling, or two for a matrix whose columns may be in different units. `sample`
    holds all the rows under the first. `hold_out` says which labels a test keeps together.
    """

    data: Input
    labels: EncodedLabels
    scalings: list[Scaling]
    sample: Sample
    hold_out: HoldOut
    #: Any guesses, and any groups of the user's, by input row.
    guesses: Guesses | None = None
    groups: Array | None = None

    def prepared(self, scaling: Scaling, rows: Array) -> Any:
        """Return some input rows as the functions that were fitted under `scaling` take them."""
        if scaling is self.scalings[0] and not scaling.preparation.words:
            return model_input(self.sample, rows)
        with holding():  # the user has had the notices about these rows
            return scaling.preparation.for_model(self.data.rows[rows])

    def unlabelled(self, most: int) -> Array:
        """Draw at most `most` of the input rows without a label, the same ones each time."""
        others = np.delete(np.arange(len(self.data)), self.labels.rows)
        return others[spread_rows(len(others), most)]


#: Sees a preparation and its sample, and may return another preparation to use instead.
Revise = Callable[[Preparation, Sample], Preparation | None]


def prepare_rows(
    data: Input, settings: Settings, revise: Revise | None = None
) -> tuple[Preparation, Sample]:
    """Do the part that needs no labels."""
    preparation = data.preparation(settings.scale)
    sample = data.sample(preparation, settings.seed)
    if revise and (revised := revise(preparation, sample)):
        with holding():  # the user has had the notices about these rows
            return revised, data.sample(revised, settings.seed)
    return preparation, sample


def prepare(examples: Examples, settings: Settings, revise: Revise | None = None) -> Problem:
    data, labels = examples.data, examples.labels
    preparation, sample = prepare_rows(data, settings, revise)
    features = sample.rows[sample.inverse[labels.rows]]
    together = data.hold_out(sample, labels.rows, examples.of_labelled(examples.groups))
    if np.ptp(together.groups) == 0:
        raise InputError("All labelled rows are in one group, so none can be held out.")
    _, copies = distinct(features)
    alike = _with_near_copies(copies, data, preparation, sample, labels)
    test_groups = pd.factorize(linked(alike, together.groups))[0]
    tuning_groups = test_groups
    if _are_mostly_copies(copies):  # so will new rows be, and the model is tuned for that
        tuning_groups = pd.factorize(together.groups)[0]

    scalings = [Scaling(preparation, LabelledRows(features, labels, tuning_groups, settings.seed))]
    other = data.other_preparation() if settings.scale is None else None
    if other is not None:
        rescaled = other(data.rows[labels.rows])
        scalings.append(
            Scaling(other, LabelledRows(rescaled, labels, tuning_groups, settings.seed))
        )
    hold_out = HoldOut(test_groups, together.timeline)
    return Problem(data, labels, scalings, sample, hold_out, examples.guesses, examples.groups)


def best_scaling(problem: Problem, subset: Array | slice = slice(None)) -> Scaling:
    """Return the first scaling, unless a `subset` of the labels clearly prefers the second."""
    if len(problem.scalings) == 1:
        return problem.scalings[0]
    first, second = problem.scalings
    gain = _squared_misses(first.labelled[subset]) - _squared_misses(second.labelled[subset])
    standard_error = gain.std() / np.sqrt(len(gain))
    return second if gain.mean() > standard_error else first


def _with_near_copies(
    copies: Array, data: Input, preparation: Preparation, sample: Sample, labels: EncodedLabels
) -> Array:
    """Widen the groups of exact `copies` to take in near ones."""
    groups = near_copies(data, preparation, sample, labels.rows, labels.target.n_outputs)
    n_joined = int((np.bincount(groups)[groups] > np.bincount(copies)[copies]).sum())
    if n_joined >= _NOTED_NEAR_COPY_SHARE * len(labels):
        notify(
            Code.NEAR_COPIES,
            f"{n_joined:,} of the {len(labels):,} labelled rows have a near-copy among the others. "
            "A test keeps those together, so it measures the harder task of rows without one.",
        )
    return groups


def _are_mostly_copies(copies: Array) -> bool:
    n_unique = (np.bincount(copies) == 1).sum()
    if n_unique >= LEAST_UNIQUE_SHARE * len(copies):
        return False
    notify(
        Code.REPEATED_ROWS,
        f"The {len(copies):,} labels lie on only {copies.max() + 1:,} distinct rows. A test keeps "
        "copies together, so it measures the harder task of unseen rows.",
    )
    return True


def _squared_misses(rows: LabelledRows) -> Array:
    """Return each row's held-out error under the better of two Gaussian kernels."""
    rows = rows.at_most(SCALING_LABELS)
    spread = mean_squared_spread(rows.X)
    kernels = [Gaussian(gamma / spread) for gamma in SCALING_GAMMAS]
    tunings = [tune_kernel(each(rows.X, rows.X), rows.centred, rows.groups) for each in kernels]
    best = min(tunings, key=lambda tuned: tuned.error)
    return ((best.held_out - rows.centred) ** 2).sum(axis=1)
