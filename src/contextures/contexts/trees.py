"""Boosted trees as a teacher."""

from contextures.contexts.labels import labelled_rows
from contextures.contexts.teacher import teacher_operator
from contextures.core.context import Context, Trait
from contextures.core.operator import Operator
from contextures.core.sample import Sample
from contextures.learning.boosting import tree_outputs
from contextures.learning.growing import Boosting
from contextures.runtime.checks import check_count, check_positive
from contextures.store.registry import saved_as

_MOST_TREES = 1500  # each tree is a feature, and their covariance is quadratic in their number


@saved_as("TreeTeacher")
class TreeTeacher(Context):
    """The teacher is trees boosted on the labels, and a row's embedding is each tree's output.

    Parameters
    ----------
    n_rounds : int, default=100
        The number of boosting rounds. With many classes, it is cut so that there are at most
        1,500 trees.
    max_depth : int, default=5
        The greatest depth of a tree.
    learning_rate : float, default=0.1
        The factor by which each tree's output is shrunk.
    whiten : bool, default=False
        Whether to give the embedding unit covariance, as in `Teacher`.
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
        target = labels.target
        Y = target.standardised(target.compact(labels.targets))
        most_rounds = max(1, _MOST_TREES // Y.shape[1])
        rounds = min(check_count("n_rounds", self.n_rounds), most_rounds)
        settings = Boosting(
            eta=float(check_positive("learning_rate", self.learning_rate)),
            max_depth=check_count("max_depth", self.max_depth),
            base_score=1 / target.n_outputs,
            loss=target.loss,
        )
        embedding = tree_outputs(X, Y, rounds, settings, sample.rng("trees"))
        return teacher_operator(embedding, rounds * Y.shape[1], sample, self.whiten)
