"""The context in which A is the row's label."""

from dataclasses import dataclass

import numpy as np

from contextures.contexts.interpolation import interpolant
from contextures.core import labels as core
from contextures.core.batches import Batches, Partners
from contextures.core.context import Context, Trait
from contextures.core.maps import RowMap, affine
from contextures.core.operator import Operator
from contextures.core.sample import Sample
from contextures.operators.features import FeatureOperator, MappedFeatures
from contextures.runtime.checks import check_choice
from contextures.runtime.errors import InputError
from contextures.runtime.registry import saved_as
from contextures.runtime.types import Array, Matrix


def labelled_rows(context: Context, sample: Sample) -> tuple[Matrix, core.Labels]:
    if sample.labels is None:
        raise InputError(f"{context!r} learns from labels. Pass y to fit, or --target.")
    return sample.rows[sample.inverse[sample.labels.rows]], sample.labels


@saved_as("Labels")
class Labels(Context):
    """A is the row's label. For numbers, the dual kernel is 1 + ỹỹ′/Var(y).

    An unlabelled or new row gets the label's law from a regression on its columns.

    Args:
        task: "classification" or "regression". By default, text and up to 20 whole numbers
            that repeat are classes.
    """

    spec_name = "labels"
    traits = frozenset({Trait.LABELS})

    def __init__(self, task: str | None = None) -> None:
        self.task = task

    def operator(self, sample: Sample) -> Operator:
        labels = self._as_asked(labelled_rows(self, sample)[1])
        known, position = np.unique(sample.inverse[labels.rows], return_inverse=True)
        means = np.zeros((len(known), labels.targets.shape[1]))
        np.add.at(means, position, labels.targets / np.bincount(position)[position, None])
        law = interpolant(sample.subset(known), means)
        if labels.classes is None:
            values = law(sample.rows)[:, 0]
            explained = sample.weights @ (values - sample.weights @ values) ** 2
            scale = np.array([max(labels.values.var(), explained, 1e-300) ** -0.5])
        else:
            law = Simplex(law)
            scale = np.maximum(sample.weights @ law(sample.rows), 1e-12) ** -0.5
        return FeatureOperator(
            MappedFeatures(affine(law, np.diag(scale)), len(scale)), sample, True
        )

    def batches(self, sample: Sample) -> Batches:
        labels = self._as_asked(labelled_rows(self, sample)[1])
        partners = Partners(sample.inverse[labels.rows], labels.targets, labels.classes is not None)
        return Batches(self.operator(sample), partners=partners)

    def _as_asked(self, labels: core.Labels) -> core.Labels:
        if self.task is None:
            return labels
        classify = check_choice("task", self.task, ("classification", "regression")) != "regression"
        values = labels.values if labels.classes is None else labels.classes[labels.values]
        read = core.read_labels(values, classify)
        return core.Labels(labels.rows, read.values, read.classes)


@saved_as("Simplex")
@dataclass(frozen=True, eq=False)
class Simplex(RowMap):
    """`inner` clipped at zero and scaled to sum to 1."""

    inner: RowMap

    def __call__(self, X: Matrix) -> Array:
        shares = np.maximum(self.inner(X), 1e-15)
        return shares / shares.sum(axis=1, keepdims=True)
