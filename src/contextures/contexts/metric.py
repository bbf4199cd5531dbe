"""A Matérn kernel whose metric is learned from the labels."""

from contextures.contexts.kernel import kernel_operator
from contextures.contexts.labels import labelled_rows
from contextures.core.context import Context, Trait
from contextures.core.operator import Operator
from contextures.core.sample import Sample
from contextures.learning.gaussian_process import METRIC_ROWS, column_weights, gradient_metric
from contextures.runtime.checks import check_choice
from contextures.runtime.types import dense
from contextures.store.registry import saved_as


@saved_as("LearnedMetric")
class LearnedMetric(Context):
    """A kernel that measures distance along what predicts the labels.

    Parameters
    ----------
    kind : {"diagonal", "full"}, default="diagonal"
        "diagonal" weighs each column, by the evidence of a Gaussian process. "full" also finds
        oblique directions, from the average outer product of a fit's gradients.
    """

    spec_name = "metric"
    traits = frozenset({Trait.LABELS, Trait.KERNEL})

    def __init__(self, kind: str = "diagonal") -> None:
        self.kind = kind

    def operator(self, sample: Sample) -> Operator:
        kind = check_choice("kind", self.kind, ("diagonal", "full"))
        X, labels = labelled_rows(self, sample)
        chosen = sample.rng("metric").permutation(len(labels))[:METRIC_ROWS]
        X = dense(X[chosen])
        Y = labels.targets[chosen]
        learn = column_weights if kind == "diagonal" else gradient_metric
        kernel, _ = learn(X, Y - Y.mean(axis=0))
        return kernel_operator(kernel, sample)
