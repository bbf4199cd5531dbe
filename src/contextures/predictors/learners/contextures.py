"""Learners that probe a contexture of all the rows."""

from abc import abstractmethod

import numpy as np

from contextures.core.context import Trait
from contextures.core.maps import affine
from contextures.core.solver import Solution
from contextures.encoders import thinning
from contextures.encoders.encoder import Encoder
from contextures.encoders.specs import format_spec
from contextures.encoders.thinning import Thinned
from contextures.predictors.defaults import CHOICE_LABELS
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.learners.base import Head, Learner, RefittedLearner, Trial
from contextures.predictors.learners.probe import Probe, components_of
from contextures.runtime.types import Array

_LEAST_GROUPS = 4  # a context needs labels from a few in each fold


class ContextureLearner(Learner):
    """A probe, of the given kind, of what `encoder` learns from the rows `among`."""

    uses_unlabelled = True
    is_costly = True
    context: str
    #: What the encoder learned, if it needs no labels.
    solution: Solution | None = None
    #: Whether it errs on other rows than the usual contexts do, and so is weighed beside them.
    stands_apart = False

    def __init__(self, encoder: Encoder, among: Thinned, probe: str) -> None:
        self.encoder = encoder
        self.among = among
        self.probe = probe
        self.context = format_spec(encoder)
        self.name = f"contexture of {self.context}"
        self.takes_prepared = encoder.has(Trait.SEQUENCES)

    @abstractmethod
    def solve(self, rows: LabelledRows) -> tuple[Solution, Array]:
        """Return the contexture for these labels, and each labelled input row's place in it."""

    def tuned_probe(self, solution: Solution, position: Array, rows: LabelledRows) -> Probe:
        return Probe.tune(solution, components_of(rows, solution, position), rows, self.probe)


class FixedContexture(ContextureLearner):
    """A contexture that was learned without labels, once, and so serves every fold."""

    solution: Solution

    def __init__(self, encoder: Encoder, among: Thinned, probe: str, solution: Solution) -> None:
        super().__init__(encoder, among, probe)
        self.solution = solution

    def suits(self, rows: LabelledRows) -> bool:
        return len(self.solution.spectrum) > 0

    def solve(self, rows: LabelledRows) -> tuple[Solution, Array]:
        return self.solution, self.among.position

    def trial(self, rows: LabelledRows) -> Trial:
        probe = self.tuned_probe(self.solution, self.among.position, rows)

        def fit(rows: LabelledRows) -> Head:
            return probe.head(self.solution, self.among.position, rows)

        held_out = probe.tuned.held_out + rows.mean
        return Trial(self, held_out, fit, str(probe.transform), probe.error_by_dimension)


class LabelContexture(ContextureLearner, RefittedLearner):
    """A contexture that reads labels, and so is learned again from each fold's labels alone."""

    def suits(self, rows: LabelledRows) -> bool:
        return len(np.unique(rows.groups)) >= _LEAST_GROUPS

    def solve(self, rows: LabelledRows) -> tuple[Solution, Array]:
        among = thinning.for_refitting(self.among, rows.labels, self.encoder)
        return self.encoder.learn(among.sample), among.position

    def fit(self, rows: LabelledRows, rough: bool = False) -> Head:
        solution, position = self.solve(rows)
        if not len(solution.spectrum):
            nothing = np.zeros((rows.X.shape[1], len(rows.mean)))
            return Head(affine(None, nothing, rows.mean))
        probe = self.tuned_probe(solution, position, rows.at_most(CHOICE_LABELS))
        # Held-out rows are to be embedded as new ones would be, so they go through the function.
        return Head(probe.head(solution, position, rows).function)
