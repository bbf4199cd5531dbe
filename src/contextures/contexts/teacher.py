"""The context in which A is what a teacher model makes of the row."""

from typing import Any

import numpy as np

from contextures.contexts.interpolation import interpolant
from contextures.core.batches import Batches, Partners
from contextures.core.context import Context, Trait
from contextures.core.linalg import whitener
from contextures.core.maps import RowMap, affine
from contextures.core.operator import Operator
from contextures.core.sample import Sample
from contextures.core.side import side_matrix
from contextures.operators.features import FeatureOperator, Features, MappedFeatures, moments
from contextures.runtime.resources import parallel, row_blocks
from contextures.runtime.types import Array, Matrix, dense
from contextures.store.registry import saved_as

_WHITENED_FLOOR = 1e-6  # directions with less variance than this share of the top one are dropped


@saved_as("Teacher")
class Teacher(Context):
    """A is the row's embedding by another model. New rows need no teacher.

    Parameters
    ----------
    embeddings : array-like of shape (n, q)
        The teacher's embedding of each training row.
    whiten : bool, default=False
        If False, the contexture is the teacher's principal components. If True, the dual kernel
        is 1 + zᵀz′ for embeddings z of unit covariance, and all directions tie at s = 1.
    """

    spec_name = "teacher"
    spec_aliases = {"file": "embeddings"}
    spec_files = {"embeddings": "matrix"}
    traits = frozenset({Trait.SIDE, Trait.TRANSDUCTIVE})

    def __init__(self, embeddings: Any, whiten: bool = False) -> None:
        self.embeddings = embeddings
        self.whiten = whiten

    def operator(self, sample: Sample) -> Operator:
        Z = side_matrix(self.embeddings, "The teacher")
        merger = sample.merger("The teacher", Z.shape[0])
        if len(sample) < Z.shape[0]:
            Z = merger @ Z / sample.counts[:, None]
        features = KnownFeatures(Z, sample)
        if self.whiten:
            _, covariance = moments(features, features.sample)
            features.matrix = whitener(covariance, _WHITENED_FLOOR)
        return FeatureOperator(features, features.sample, distribution=self.whiten)

    def batches(self, sample: Sample) -> Batches:
        partners = Partners(sample.inverse, side_matrix(self.embeddings, "The teacher"))
        return Batches(self.operator(sample), partners=partners)


class KnownFeatures(Features):
    """Features that are known only on the rows of `source`, times `matrix` if that is set.

    They are looked up by row number, so the attribute `sample` holds row numbers in place of rows.
    Only the few combinations that a solver asks for are interpolated, which saves fitting and
    storing all of them.
    """

    def __init__(self, values: Array, source: Sample) -> None:
        self.values = values
        self.source = source
        self.matrix: Array | None = None
        self.sample = source.with_rows(np.arange(len(source))[:, None])

    @property
    def width(self) -> int:  # type: ignore[override]
        return (self.values if self.matrix is None else self.matrix).shape[1]

    def __call__(self, rows: Matrix) -> Array:
        row_numbers = dense(rows)[:, 0]
        values = self.values[row_numbers].astype(np.float64)
        return values if self.matrix is None else values @ self.matrix

    def extended(self, matrix: Array, sample: Sample) -> tuple[RowMap, Array]:
        spans = row_blocks(len(sample), self.width)
        values = np.concatenate(parallel(lambda at: self(sample.rows[at]) @ matrix, spans))
        return interpolant(self.source, values), values


def teacher_operator(function: RowMap, width: int, sample: Sample, whiten: bool) -> Operator:
    """Return the operator of a teacher that is a function of the row, with `width` outputs."""
    features = MappedFeatures(function, width)
    if whiten:
        _, covariance = moments(features, sample)
        matrix = whitener(covariance, _WHITENED_FLOOR)
        if matrix.shape[1]:
            features = MappedFeatures(affine(function, matrix), matrix.shape[1])
    return FeatureOperator(features, sample, distribution=whiten)
