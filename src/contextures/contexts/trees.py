"""Boosted trees as a teacher."""

from typing import Any

from contextures.contexts.labels import labelled_rows
from contextures.contexts.teacher import teacher_operator
from contextures.core.context import Context, Trait
from contextures.core.operator import Operator
from contextures.core.sample import Sample
from contextures.learning.boosting import RoundOutputs, boost
from contextures.runtime.checks import check_count, check_positive
from contextures.runtime.registry import saved_as


@saved_as("TreeTeacher")
class TreeTeacher(Context):
    """The teacher is XGBoost on the labels, and a row's embedding is each tree's own output.

    With many classes, `n_rounds` is cut so that there are at most 1,500 trees.
    """

    spec_name = "trees"
    spec_aliases = {"rounds": "n_rounds", "depth": "max_depth", "rate": "learning_rate"}
    traits = frozenset({Trait.LABELS})

    def __init__(
        self,
        n_rounds: int = 100,
        max_depth: int = 5,
        learning_rate: float = 0.1,
        whiten: bool = False,
    ) -> None:
        self.n_rounds = n_rounds
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.whiten = whiten

    def operator(self, sample: Sample) -> Operator:
        X, labels = labelled_rows(self, sample)
        Y = labels.targets[:, 1:] if labels.targets.shape[1] == 2 else labels.targets
        rounds = max(1, min(check_count("n_rounds", self.n_rounds), 1500 // Y.shape[1]))
        settings: dict[str, Any] = {
            "max_depth": check_count("max_depth", self.max_depth),
            "eta": check_positive("learning_rate", self.learning_rate),
        }
        if labels.classes is None:
            Y = (Y - Y.mean()) / (Y.std() or 1)
        else:
            settings.update(objective="binary:logistic", base_score=1 / len(labels.classes))
        embedding = RoundOutputs.of(boost(X, Y, rounds, sample.seed, **settings))
        return teacher_operator(embedding, rounds * Y.shape[1], sample, self.whiten)
