"""Learners that go on with the labels from a trained network."""

from collections.abc import Callable
from typing import Any

import numpy as np

from contextures.core.labels import EncodedLabels
from contextures.core.maps import RowMap, affine
from contextures.data.preparation import Preparation
from contextures.data.pretrained.in_torch import TorchEmbedder
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.learners.base import Head, Learner, RefittedLearner
from contextures.predictors.learners.contextures import ContextureLearner
from contextures.predictors.learners.tuned_text import known_text_embedder
from contextures.runtime.advice import (
    in_lines,
    retry,
)
from contextures.runtime.errors import InputError, argument
from contextures.runtime.types import Array

#: Takes the numbers of some input rows, and returns them as a fitted model's functions take them.
Prepared = Callable[[Array], Any]


class FineTuned(RefittedLearner):
    """`tune` returns a function of `prepared` rows, with an output for each class or the number."""

    takes_prepared = True

    def __init__(
        self, name: str, tune: Callable[[EncodedLabels], RowMap], prepared: Prepared
    ) -> None:
        self.name = f"fine-tuned {name}"
        self.tune = tune
        self.prepared = prepared

    def fit(self, rows: LabelledRows, rough: bool = False) -> Head:
        function = self.tune(rows.labels)
        if rows.labels.targets.shape[1] == 2:  # only the second class's share is wanted
            function = affine(function, np.array([[-0.5], [0.5]]), np.array([0.5]))
        return Head(function, lambda input_rows: function(self.prepared(input_rows)))


def fine_tuned_learners(
    contextures: list[ContextureLearner], preparation: Preparation, prepared: Prepared, seed: int
) -> list[Learner]:
    """List one for each network that was trained without labels, and for a pretrained model.

    A known model has a learner of its own, in `tuned_text`.
    """
    learners = [_of_network(each, preparation, prepared) for each in contextures]
    found: list[Learner] = [learner for learner in learners if learner]
    text = preparation.words.embedded if preparation.words else None
    if text and isinstance(embedder := text.embedder, TorchEmbedder):
        from contextures.neural.pretrained.fine_tuning import of_text

        def tune(labels: EncodedLabels) -> RowMap:
            return of_text(embedder, prepared(labels.rows), labels, seed)

        found.append(FineTuned(embedder.name, tune, prepared))
    if not (found or known_text_embedder(preparation)):
        raise InputError(
            in_lines(
                f"{argument('fine_tune')} needs a network to start from, and this fit has none. "
                "Series get one from the context future, and text from a pretrained model. "
                "Pretrained models of photos and recordings are not fine-tuned.",
                retry("To train one on these rows", solver="neural"),
                retry("To do without", fine_tune=False),
            )
        )
    return found


def _of_network(
    contexture: ContextureLearner, preparation: Preparation, prepared: Prepared
) -> FineTuned | None:
    go_on = contexture.solution.fine_tuned if contexture.solution else None
    if go_on is None or contexture.stands_apart:  # that one is on top of another's network
        return None

    def tune(labels: EncodedLabels) -> RowMap:
        function = go_on(labels)
        return function if contexture.takes_prepared else preparation.on_features(function)

    learner = FineTuned(f"network of {contexture.context}", tune, prepared)
    learner.uses_unlabelled = True
    return learner
