"""Contexts known only through pairs (x, a): paired views, and transformations of the row.

A continuous A identifies its row within a sample, so the sample's own operator would be the
identity. These contexts are solved within a smooth basis on each side instead. Their singular
values are then lower bounds on the true ones, up to sampling error.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from contextures.contexts.interpolation import smooth_basis
from contextures.core.batches import Batches, Corruption, Partners
from contextures.core.context import Context, Trait
from contextures.core.linalg import whitener
from contextures.core.maps import affine
from contextures.core.operator import Operator
from contextures.core.sample import Sample
from contextures.core.side import side_matrix
from contextures.operators.features import FeatureOperator, MappedFeatures
from contextures.runtime.errors import InputError
from contextures.runtime.registry import saved_as
from contextures.runtime.resources import blocks, parallel_sum
from contextures.runtime.types import Array, dense

_PAIRS = 40_000


def pair_operator(sample: Sample, rows: Array, views: Array, pairs_per_function: int) -> Operator:
    """Canonical correlation of `sample.rows[rows]` with `views`, within smooth bases."""
    size = min(max(400, 2 * sample.dimension), max(16, len(rows) // pairs_per_function))
    left = smooth_basis(sample, size)
    right = smooth_basis(Sample.of(views[:10_000], seed=sample.seed), size)

    def sums(at: slice) -> Array:
        F = np.hstack([left(sample.rows[rows[at]]), right(views[at])])
        return np.vstack([F.sum(axis=0), F.T @ F])

    total = parallel_sum(sums, blocks(len(rows), 1024)) / len(rows)
    covariance, m = total[1:] - np.outer(total[0], total[0]), left.width
    x, a = whitener(covariance[:m, :m], 1e-9), whitener(covariance[m:, m:], 1e-9)
    U, s, _ = np.linalg.svd(x.T @ covariance[:m, m:] @ a, full_matrices=False)
    matrix = x @ (U * s) if len(s) else np.zeros((m, 1))
    sample.ledger.approximate = True
    return FeatureOperator(
        MappedFeatures(affine(left.function, matrix), matrix.shape[1]), sample, True
    )


@saved_as("Paired")
class Paired(Context):
    """A is a second view of the row, such as a caption's embedding. New rows need no view.

    Args:
        views: shape (n, q), one row for each training row.
    """

    spec_name = "paired"
    spec_aliases = {"file": "views"}
    spec_files = {"views": "matrix"}
    traits = frozenset({Trait.SIDE})

    def __init__(self, views: Any) -> None:
        self.views = views

    def operator(self, sample: Sample) -> Operator:
        rows, views = self.pairs(sample)
        order = sample.rng("pairs").permutation(len(rows))
        return pair_operator(sample, rows[order], views[order], pairs_per_function=40)

    def batches(self, sample: Sample) -> Batches:
        partners = Partners(*self.pairs(sample))
        return Batches(self.operator(sample), partners=partners, pairs_first=True)

    def pairs(self, sample: Sample) -> tuple[Array, Array]:
        views = side_matrix(self.views, "The second view")
        sample.merger("The second view", len(views))
        return sample.inverse, views


class Augmentation(Context):
    """A context that can draw fresh views of any row. Subclasses implement `corruption`."""

    @abstractmethod
    def corruption(self, sample: Sample) -> Corruption:
        """The function that draws views, for rows like the sample's."""

    def batches(self, sample: Sample) -> Batches:
        return Batches(corruption=self.corruption(sample))

    def operator(self, sample: Sample) -> Operator:
        rng, n, width = sample.rng("views"), len(sample.inverse), sample.rows.shape[1]
        wanted = min(_PAIRS, max(8000, (1 << 24) // width))
        rows = rng.permutation(np.tile(sample.inverse, max(1, wanted // n)))[:wanted]
        corrupt = self.corruption(sample)
        views = [corrupt(dense(sample.rows[rows[at]]), rng) for at in blocks(len(rows), 2048)]
        return pair_operator(sample, rows, np.concatenate(views), pairs_per_function=16)


@saved_as("Transformation")
class Transformation(Augmentation):
    """A is `function(rows, rng)`: your own random change of a batch of prepared rows.

    `rows` has the shape (b, p), and `rng` is a `numpy.random.Generator`. In a SPEC, the function
    is named as `transformation:function=module.name`.
    """

    spec_name = "transformation"
    spec_files = {"function": "code"}

    def __init__(self, function: Corruption) -> None:
        self.function = function

    def corruption(self, sample: Sample) -> Corruption:
        if not callable(self.function):
            raise InputError(f"Transformation needs a function, not {self.function!r}.")

        def checked(rows: Array, rng: np.random.Generator) -> Array:
            try:
                views = np.asarray(self.function(rows.copy(), rng), dtype=rows.dtype)
            except TypeError as error:
                raise InputError(
                    f"Calling the function with (rows, rng) failed: {error}"
                ) from error
            if views.shape != rows.shape or not np.isfinite(views).all():
                raise InputError(
                    f"The transformation turned rows of shape {rows.shape} into {views.shape}. It "
                    "must return finite values of the same shape."
                )
            return views

        return checked


@saved_as("Composition")
class Composition(Augmentation):
    """Several augmentations of one view, applied in order."""

    spec_name = "compose"

    def __init__(self, contexts: Sequence[Augmentation]) -> None:
        self.contexts = contexts

    def _parts(self) -> Sequence[Augmentation]:
        parts = self.contexts if isinstance(self.contexts, list | tuple) else []
        if not parts or not all(isinstance(part, Augmentation) for part in parts):
            raise InputError(f"Composition takes a list of augmentations, not {self.contexts!r}.")
        return parts

    def has(self, trait: Trait) -> bool:
        return any(part.has(trait) for part in self._parts())

    def corruption(self, sample: Sample) -> Corruption:
        steps = [part.corruption(sample) for part in self._parts()]

        def corrupt(rows: Array, rng: np.random.Generator) -> Array:
            for step in steps:
                rows = step(rows, rng)
            return rows

        return corrupt
