"""Contexts made of other contexts. They nest."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize

from contextures.core.batches import Batches
from contextures.core.context import UNMIXED_TRAITS, Context, Trait
from contextures.core.linalg import inner
from contextures.core.operator import Operator
from contextures.core.sample import Sample
from contextures.operators.algebra import SandwichOperator, SumOperator
from contextures.operators.eigen import iterative_eigenpairs
from contextures.runtime.errors import InputError
from contextures.runtime.notices import Code
from contextures.runtime.resources import current
from contextures.runtime.types import Array
from contextures.store.registry import saved_as

# The search for minimax weights.
_MINIMAX_STEPS = 20  # each step solves at least one eigenproblem
_EIGEN_TOLERANCE = 1e-3  # the residual to which those eigenproblems are solved
_FLOAT64_TOLERANCE = 1e-8  # the change in the objective at which the search stops
_FLOAT32_TOLERANCE = 1e-4  # the same, allowing for the rounding of float32 products
_LEAST_TRIAL_WEIGHT = 1e-9  # keeps every part in the mix during the search
_NEGLIGIBLE_WEIGHT = 1e-6  # a final weight up to this becomes zero
_LEAST_UNIT = 1e-12  # keeps the objective's divisor positive


class Mix(Context):
    """The base of the contexts that are made of a list of `contexts`."""

    contexts: Sequence[Any]

    def parts(self) -> list[Context]:
        """Return the contexts that are mixed.

        Returns
        -------
        list of Context
            The parts in order. A part given as a `Concatenation` enters as a teacher.
        """
        given = self.contexts if isinstance(self.contexts, list | tuple) else []
        parts = [part.as_context() if hasattr(part, "as_context") else part for part in given]
        if not parts or not all(isinstance(part, Context) for part in parts):
            raise InputError(
                f"{type(self).__name__} takes a list of contexts, not {self.contexts!r}."
            )
        return parts

    def has(self, trait: Trait) -> bool:
        return trait not in UNMIXED_TRAITS and any(part.has(trait) for part in self.parts())

    def search_width(self) -> int:
        return max(part.search_width() for part in self.parts())

    def on_fraction(self, fraction: float) -> Context:
        parts = [part.on_fraction(fraction) for part in self.parts()]
        return self.__sklearn_clone__().set_params(contexts=parts)

    def _operators(self, sample: Sample) -> list[Operator]:
        """Return each part's operator. A context that is listed twice is bound only once."""
        parts = self.parts()
        sample = replace(sample, mixed=True)
        if self.has(Trait.PAIRWISE) and not all(part.has(Trait.PAIRWISE) for part in parts):
            raise InputError(
                "A precomputed kernel cannot be mixed with contexts that read columns."
            )
        sample.shared.widest_search = max(sample.shared.widest_search, self.search_width())
        n_earlier = len(sample.ledger.notices)
        groups = []
        bound: dict[int, Operator] = {}
        for part in parts:
            if id(part) not in bound:
                sample.ledger.group_sizes = ()
                bound[id(part)] = part.operator(sample)
                groups.append(sample.ledger.group_sizes)
        if not all(groups):  # a connected part joins the groups that another leaves apart
            sample.ledger.group_sizes = ()
            of_parts = sample.ledger.notices[n_earlier:]
            kept = [notice for notice in of_parts if notice.code != Code.DISCONNECTED]
            sample.ledger.notices[n_earlier:] = kept
        return [bound[id(part)] for part in parts]


@saved_as("Convolution")
class Convolution(Mix):
    """One context after another: the dual operator is T_1 … T_r … T_1.

    The association is weaker than that of any part. Use it to smooth one context by another, as
    in `Convolution([Graph(edges), Linear()])`.

    Parameters
    ----------
    contexts : list of Context
        The parts. Their order matters.

    Examples
    --------
    >>> import numpy as np
    >>> from contextures import ContextEncoder
    >>> from contextures.contexts import Convolution, Linear, Neighbors
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> context = Convolution([Neighbors(10), Linear()])
    >>> ContextEncoder(context, n_components=2, random_state=0).fit_transform(X).shape
    (100, 2)
    """

    spec_name = "convolve"

    def __init__(self, contexts: Sequence[Context]) -> None:
        self.contexts = contexts

    def operator(self, sample: Sample) -> Operator:
        return SandwichOperator(self._operators(sample))


@saved_as("ConvexCombination")
class ConvexCombination(Mix):
    """Draws context j with probability w_j and reveals (j, A_j): the dual kernel is Σ w_j k_j.

    Parameters
    ----------
    contexts : list of Context
        The parts.
    weights : sequence of float or "minimax", optional
        A number for each part. They must not be negative, and are scaled to sum to 1. By default
        they are equal. "minimax" finds the weights under which the worst-served context is served
        best. The encoder's `mix_weights_` holds the weights used.

    Examples
    --------
    >>> import numpy as np
    >>> from contextures import ContextEncoder
    >>> from contextures.contexts import RBF, ConvexCombination, Neighbors
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> context = ConvexCombination([Neighbors(10), RBF()], weights=[3, 1])
    >>> ContextEncoder(context, n_components=2, random_state=0).fit(X).mix_weights_
    [0.75, 0.25]
    """

    spec_name = "convex"

    def __init__(
        self, contexts: Sequence[Context], weights: Sequence[float] | str | None = None
    ) -> None:
        self.contexts = contexts
        self.weights = weights

    def operator(self, sample: Sample) -> Operator:
        shares = self.shares()
        operators = self._operators(sample)
        if shares is None:
            shares = minimax_weights(operators, sample)
        sample.ledger.mix_weights = shares.tolist()
        return SumOperator(operators, shares)

    def batches(self, sample: Sample) -> Batches:
        """Return the batches of all the parts, with nested combinations flattened.

        A nested combination enters through its operator instead, if either it or this one has
        minimax weights.

        Parameters
        ----------
        sample : Sample
            The rows to train on.

        Returns
        -------
        Batches
            With its `parts` set, and its `shares` unless the weights are minimax.
        """
        shares = self.shares()
        sample = replace(sample, mixed=True)
        parts: list[Batches] = []
        weights: list[float] = []
        for i, part in enumerate(self.parts()):
            found = part.batches(sample)
            if found.parts and (shares is None or found.shares is None):
                found = Batches(part.operator(sample))
            parts.extend(found.parts or [found])
            if shares is not None:
                nested_shares = np.ones(1) if found.shares is None else found.shares
                weights.extend(shares[i] * nested_shares)
        return Batches(parts=parts, shares=np.array(weights) if weights else None)

    def shares(self) -> Array | None:
        """Check the weights, and scale them to sum to 1.

        Returns
        -------
        ndarray of shape (len(contexts),) or None
            The weights, or None if they are to be the minimax ones.
        """
        count = len(self.parts())
        if isinstance(self.weights, str) and self.weights == "minimax":
            return None
        shares = np.ones(count) if self.weights is None else np.asarray(self.weights)
        if not _are_weights(shares, count):
            raise InputError(
                f"weights must be 'minimax' or {count} numbers that are not negative, "
                f"not {self.weights!r}."
            )
        return shares / shares.sum()


def _are_weights(values: Array, count: int) -> bool:
    """Say whether these are `count` finite numbers, none negative and not all zero."""
    if values.dtype.kind not in "iuf" or values.shape != (count,):
        return False
    return bool(np.isfinite(values).all() and values.min() >= 0 and values.sum() > 0)


def minimax_weights(operators: list[Operator], sample: Sample) -> Array:
    """Minimise the sum of the mix's top eigenvalues, which is convex in the weights.

    Its gradient holds each context's ratio trace on the mix's contexture. At the minimum, the
    contexts with weight have equal traces, and so equal losses.
    """
    count = len(operators)
    rng = sample.rng("minimax")
    backend = current().backend
    start: Array | None = None  # each eigenproblem starts from the vectors of the one before

    def traces(shares: Array) -> Array:
        nonlocal start
        mix = SumOperator(operators, np.maximum(shares, _LEAST_TRIAL_WEIGHT))
        pairs = iterative_eigenpairs(mix, sample.dimension, rng, _EIGEN_TOLERANCE, start=start)
        start = pairs.vectors
        V = backend.put(start, sample.dtype)
        return np.array([inner(V, part.matmat(V)).trace() for part in operators])

    # The objective is measured in units of its value at equal weights.
    equal = np.full(count, 1 / count)
    unit = max(float(equal @ traces(equal)), _LEAST_UNIT)

    def objective(shares: Array) -> tuple[float, Array]:
        gradient = traces(shares)
        return float(shares @ gradient) / unit, gradient / unit

    def excess(shares: Array) -> float:
        return shares.sum() - 1

    tolerance = _FLOAT64_TOLERANCE if sample.dtype == np.float64 else _FLOAT32_TOLERANCE
    best = minimize(
        objective,
        equal,
        jac=True,
        bounds=[(0, 1)] * count,
        constraints={"type": "eq", "fun": excess, "jac": np.ones_like},
        options={"maxiter": _MINIMAX_STEPS, "ftol": tolerance},
    )
    shares = np.where(best.x > _NEGLIGIBLE_WEIGHT, best.x, 0)
    return shares / shares.sum()
