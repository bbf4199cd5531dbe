"""The context in which A is the row's label."""

from dataclasses import dataclass

import numpy as np

from contextures.contexts.interpolation import interpolant
from contextures.core.batches import Batches, Partners
from contextures.core.context import Context, Trait
from contextures.core.labels import EncodedLabels
from contextures.core.maps import RowMap, affine
from contextures.core.operator import Operator
from contextures.core.sample import Sample
from contextures.operators.features import FeatureOperator, MappedFeatures
from contextures.runtime.checks import check_choice
from contextures.runtime.errors import InputError, argument
from contextures.runtime.types import Array, Matrix
from contextures.store.registry import saved_as
from contextures.targets import Classes, Numbers
from contextures.targets.reading import TASKS, read_values

_LEAST_VARIANCE = 1e-300  # keeps the scale of a constant label finite
_LEAST_CLASS_SHARE = 1e-12  # keeps the scale of a class that is never predicted finite
_LEAST_PROBABILITY = 1e-15  # keeps the sum of a row's clipped probabilities positive


def labelled_rows(context: Context, sample: Sample) -> tuple[Matrix, EncodedLabels]:
    """Return the labelled rows and their labels, or say that `context` needs some."""
    if sample.labels is None:
        raise InputError(f"{context!r} learns from labels. Pass {argument('y')} to give them.")
    if sample.labels.target.takes_several:
        raise InputError(f"{context!r} works with classes and numbers, and not with tags.")
    return sample.rows[sample.inverse[sample.labels.rows]], sample.labels


@saved_as("Labels")
class Labels(Context):
    """A is the row's label. For numbers, the dual kernel is 1 + ỹỹ′/Var(y), with ỹ centred.

    An unlabelled or new row gets the label's law from a regression on its columns.

    Parameters
    ----------
    task : {"classification", "regression"}, optional
        How to read the labels. By default they are classes if they are text, or up to 20 whole
        numbers that repeat.
    """

    spec_name = "labels"
    traits = frozenset({Trait.LABELS})

    def __init__(self, task: str | None = None) -> None:
        self.task = task

    def operator(self, sample: Sample) -> Operator:
        labels = self._read_labels(sample)
        # Copies of a row may have different labels, so each distinct row takes their mean.
        known, position = np.unique(sample.inverse[labels.rows], return_inverse=True)
        means = np.zeros((len(known), labels.targets.shape[1]))
        np.add.at(means, position, labels.targets / np.bincount(position)[position, None])
        law = interpolant(sample.subset(known), means)
        if isinstance(labels.target, Numbers):
            values = law(sample.rows)[:, 0]
            explained = sample.weights @ (values - sample.weights @ values) ** 2
            variance = max(labels.values.var(), explained, _LEAST_VARIANCE)
            scale = np.array([variance**-0.5])
        else:
            law = Simplex(law)
            class_shares = np.maximum(sample.weights @ law(sample.rows), _LEAST_CLASS_SHARE)
            scale = class_shares**-0.5
        features = MappedFeatures(affine(law, np.diag(scale)), len(scale))
        return FeatureOperator(features, sample, distribution=True)

    def batches(self, sample: Sample) -> Batches:
        labels = self._read_labels(sample)
        are_classes = isinstance(labels.target, Classes)
        partners = Partners(sample.inverse[labels.rows], labels.targets, are_classes)
        return Batches(self.operator(sample), partners=partners)

    def _read_labels(self, sample: Sample) -> EncodedLabels:
        """Return the sample's labels, as classes or as numbers according to `task`."""
        _, labels = labelled_rows(self, sample)
        if self.task is None:
            return labels
        task = check_choice("task", self.task, TASKS)
        return EncodedLabels(labels.rows, *read_values(labels.as_given(), task))


@saved_as("Simplex")
@dataclass(frozen=True, eq=False)
class Simplex(RowMap):
    """`inner` clipped at zero and scaled to sum to 1."""

    inner: RowMap

    def __call__(self, X: Matrix) -> Array:
        shares = np.maximum(self.inner(X), _LEAST_PROBABILITY)
        return shares / shares.sum(axis=1, keepdims=True)
