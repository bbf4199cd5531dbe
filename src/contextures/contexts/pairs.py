"""Contexts known only through pairs (x, a): paired views, and transformations of the row.

A continuous A identifies its row within a sample, so the sample's own operator would be the
identity. These contexts are solved within a smooth basis on each side instead. Their singular
values are then lower bounds on the true ones, up to sampling error.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from contextures.contexts.interpolation import smooth_basis
from contextures.core.batches import Batches, Corruption, DeviceCorruption, Partners
from contextures.core.context import Context, Trait
from contextures.core.linalg import whitener
from contextures.core.maps import affine
from contextures.core.operator import Operator
from contextures.core.sample import Sample
from contextures.core.side import side_matrix
from contextures.operators.features import FeatureOperator, MappedFeatures
from contextures.runtime.errors import InputError
from contextures.runtime.resources import blocks, parallel_sum
from contextures.runtime.types import Array, dense
from contextures.store.registry import saved_as

# The number of Gaussian bumps in each side's basis.
_USUAL_BUMPS = 400  # unless the components need more, or the pairs support only fewer
_BUMPS_PER_COMPONENT = 2  # the basis must be wider than the embedding
_LEAST_BUMPS = 16
# Too few pairs for each bump would let the two bases correlate by chance.
_GIVEN_PAIRS_PER_BUMP = 40
_DRAWN_PAIRS_PER_BUMP = 16

# The number of pairs that an augmentation draws. Wide rows get fewer, which bounds the memory.
_MOST_PAIRS = 40_000
_LEAST_PAIRS = 8000
_VIEW_CELLS = 1 << 24

_BASIS_VIEWS = 10_000  # bounds the cost of choosing the views' basis
_SUMMED_ROWS = 1024  # pairs whose features are held at a time
_CORRUPTED_ROWS = 2048  # rows corrupted at a time; changing it changes the random draws
_VARIANCE_FLOOR = 1e-9  # directions with a smaller share of the top variance are dropped

#: Draws a view a_i of each row, and returns log P(a_i | x_j), up to a constant for each i. All rows
#: share the draw's luck, so that the largest of their averages is not merely the luckiest.
Likelihoods = Callable[[np.random.Generator], Array]


def pair_operator(sample: Sample, rows: Array, views: Array, pairs_per_function: int) -> Operator:
    """Return the operator of the pairs (`sample.rows[rows]`, `views`).

    It comes from their canonical correlations within a smooth basis on each side.
    """
    wanted = max(_USUAL_BUMPS, _BUMPS_PER_COMPONENT * sample.dimension)
    supported = max(_LEAST_BUMPS, len(rows) // pairs_per_function)
    size = min(wanted, supported)
    row_basis = smooth_basis(sample, size)
    view_basis = smooth_basis(Sample.of(views[:_BASIS_VIEWS], seed=sample.seed), size)

    def sums(at: slice) -> Array:
        F = np.hstack([row_basis(sample.rows[rows[at]]), view_basis(views[at])])
        return np.vstack([F.sum(axis=0), F.T @ F])

    total = parallel_sum(sums, blocks(len(rows), _SUMMED_ROWS)) / len(rows)
    mean = total[0]
    covariance = total[1:] - np.outer(mean, mean)

    m = row_basis.width
    row_whitener = whitener(covariance[:m, :m], _VARIANCE_FLOOR)
    view_whitener = whitener(covariance[m:, m:], _VARIANCE_FLOOR)
    cross = row_whitener.T @ covariance[:m, m:] @ view_whitener
    U, correlations, _ = np.linalg.svd(cross, full_matrices=False)
    matrix = row_whitener @ (U * correlations) if len(correlations) else np.zeros((m, 1))

    sample.ledger.approximate = True
    sample.ledger.within_basis = True
    features = MappedFeatures(affine(row_basis.function, matrix), matrix.shape[1])
    return FeatureOperator(features, sample, distribution=True)


@saved_as("Paired")
class Paired(Context):
    """A is a second view of the row, such as a caption's embedding. New rows need no view.

    Parameters
    ----------
    views : array-like of shape (n, q)
        The second view of each training row.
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
        return pair_operator(sample, rows[order], views[order], _GIVEN_PAIRS_PER_BUMP)

    def batches(self, sample: Sample) -> Batches:
        partners = Partners(*self.pairs(sample))
        return Batches(self.operator(sample), partners=partners, pairs_first=True)

    def pairs(self, sample: Sample) -> tuple[Array, Array]:
        """Check the views against a sample, and pair them with its rows.

        Parameters
        ----------
        sample : Sample
            The training rows.

        Returns
        -------
        rows : ndarray of shape (n,)
            For each view, the position of its row in `sample.rows`.
        views : ndarray of shape (n, q)
            The views.
        """
        views = side_matrix(self.views, "The second view")
        sample.merger("The second view", len(views))  # refuses the wrong number of views
        return sample.inverse, views


class Augmentation(Context):
    """The base of the contexts that can draw fresh views of any row.

    A subclass implements `corruption`. A network trains on the views that it draws, and the other
    solvers get an operator that is estimated from a fixed set of them.
    """

    traits = frozenset({Trait.VIEWS})

    @abstractmethod
    def corruption(self, sample: Sample) -> Corruption:
        """Return the function that draws views.

        Parameters
        ----------
        sample : Sample
            The training rows, from which the function may take scales or replacement values.

        Returns
        -------
        callable
            It takes rows of shape (b, p) and a `numpy.random.Generator`, and returns one view of
            each row, in the same shape.
        """

    def view_likelihoods(self, sample: Sample) -> Likelihoods | None:
        """Return the law of the views on the sample's rows, if it has a closed form."""
        return None

    def batches(self, sample: Sample) -> Batches:
        return Batches(corruption=self.corruption(sample))

    def operator(self, sample: Sample) -> Operator:
        rng = sample.rng("views")
        n_pairs = min(_MOST_PAIRS, max(_LEAST_PAIRS, _VIEW_CELLS // sample.rows.shape[1]))
        views_per_row = max(1, n_pairs // len(sample.inverse))
        rows = rng.permutation(np.tile(sample.inverse, views_per_row))[:n_pairs]
        corrupt = self.corruption(sample)
        spans = blocks(len(rows), _CORRUPTED_ROWS)
        views = [corrupt(dense(sample.rows[rows[at]]), rng) for at in spans]
        return pair_operator(sample, rows, np.concatenate(views), _DRAWN_PAIRS_PER_BUMP)


@saved_as("Transformation")
class Transformation(Augmentation):
    """A is your own random change of the row.

    Parameters
    ----------
    function : callable
        `function(rows, rng)` takes a batch of prepared rows of shape (b, p) and a
        `numpy.random.Generator`, and returns finite values of the same shape. In a SPEC, it is
        named as `transformation:function=module.name`.

    Examples
    --------
    >>> import numpy as np
    >>> from contextures import ContextEncoder
    >>> from contextures.contexts import Transformation
    >>> def flip_sign(rows, rng):
    ...     return rows * rng.choice([-1, 1], size=(len(rows), 1))
    >>> X = np.random.default_rng(0).normal(size=(40, 2))
    >>> encoder = ContextEncoder(Transformation(flip_sign), n_components=2, random_state=0)
    >>> encoder.fit_transform(X).shape
    (40, 2)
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
    """A is the row after several augmentations, each applied to the result of the one before.

    Parameters
    ----------
    contexts : list of Augmentation
        The augmentations, in the order in which they are applied.
    """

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
        on_device = [step for step in steps if isinstance(step, DeviceCorruption)]
        if len(on_device) < len(steps):
            return partial(_in_turn, steps)
        chained = partial(_in_turn, [step.on_device for step in on_device])
        return DeviceCorruption(chained, on_device[0].put)


def _in_turn(steps: Sequence[Corruption], rows: Array, rng: np.random.Generator) -> Array:
    for step in steps:
        rows = step(rows, rng)
    return rows
