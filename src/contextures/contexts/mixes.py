"""Contexts made of other contexts. They nest."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize

from contextures.core.batches import Batches
from contextures.core.context import Context, Trait
from contextures.core.linalg import inner
from contextures.core.operator import Operator
from contextures.core.sample import Sample
from contextures.operators.algebra import SandwichOperator, SumOperator
from contextures.operators.eigen import iterative_eigenpairs
from contextures.runtime.errors import InputError
from contextures.runtime.notices import Code
from contextures.runtime.registry import saved_as
from contextures.runtime.resources import current
from contextures.runtime.types import Array


class Mix(Context):
    contexts: Sequence[Any]

    def parts(self) -> list[Context]:
        """A part may also be a `Concatenation`, which enters as a teacher."""
        given = self.contexts if isinstance(self.contexts, list | tuple) else []
        parts = [part._as_context() if hasattr(part, "_as_context") else part for part in given]
        if not parts or not all(isinstance(part, Context) for part in parts):
            raise InputError(
                f"{type(self).__name__} takes a list of contexts, not {self.contexts!r}."
            )
        return parts

    def has(self, trait: Trait) -> bool:
        return trait != Trait.STREAMS and any(part.has(trait) for part in self.parts())

    def search_width(self) -> int:
        return max(part.search_width() for part in self.parts())

    def on_fraction(self, fraction: float) -> Context:
        parts = [part.on_fraction(fraction) for part in self.parts()]
        return self.__sklearn_clone__().set_params(contexts=parts)

    def _operators(self, sample: Sample) -> list[Operator]:
        parts, sample = self.parts(), replace(sample, mixed=True)
        if self.has(Trait.PAIRWISE) and not all(part.has(Trait.PAIRWISE) for part in parts):
            raise InputError(
                "A precomputed kernel cannot be mixed with contexts that read columns."
            )
        sample.shared.widest_search = max(sample.shared.widest_search, self.search_width())
        notes, groups = len(sample.ledger.notices), []
        bound: dict[int, Operator] = {}
        for part in parts:
            if id(part) not in bound:
                sample.ledger.group_sizes = ()
                bound[id(part)] = part.operator(sample)
                groups.append(sample.ledger.group_sizes)
        if not all(groups):  # a connected part joins the groups that another leaves apart
            sample.ledger.group_sizes = ()
            of_parts = sample.ledger.notices[notes:]
            sample.ledger.notices[notes:] = [n for n in of_parts if n.code != Code.DISCONNECTED]
        return [bound[id(part)] for part in parts]


@saved_as("Convolution")
class Convolution(Mix):
    """One context after another: the dual operator is T_1 … T_r … T_1.

    Order matters, and the association is weaker than any part's. Use it to smooth one context by
    another, as in `Convolution([Graph(edges), Linear()])`.
    """

    spec_name = "convolve"

    def __init__(self, contexts: Sequence[Context]) -> None:
        self.contexts = contexts

    def operator(self, sample: Sample) -> Operator:
        return SandwichOperator(self._operators(sample))


@saved_as("ConvexCombination")
class ConvexCombination(Mix):
    """Draws context j with probability w_j and reveals (j, A_j): the dual kernel is Σ w_j k_j.

    Args:
        weights: numbers that are not negative, which are scaled to sum to 1; None for equal
            ones; or "minimax" for those under which the worst-served context is served best.
            The encoder's `mix_weights_` holds the weights used.
    """

    spec_name = "convex"

    def __init__(
        self, contexts: Sequence[Context], weights: Sequence[float] | str | None = None
    ) -> None:
        self.contexts = contexts
        self.weights = weights

    def operator(self, sample: Sample) -> Operator:
        shares, operators = self.shares(), self._operators(sample)
        if shares is None:
            shares = minimax_weights(operators, sample)
        sample.ledger.mix_weights = shares.tolist()
        return SumOperator(operators, shares)

    def batches(self, sample: Sample) -> Batches:
        """Each part's own. A combination within a minimax one enters through its operator."""
        shares, sample = self.shares(), replace(sample, mixed=True)
        parts, weights = [], []
        for i, part in enumerate(self.parts()):
            found = part.batches(sample)
            if found.parts and (shares is None or found.shares is None):
                found = Batches(part.operator(sample))
            parts += found.parts or [found]
            if shares is not None:
                weights += list(shares[i] * (np.ones(1) if found.shares is None else found.shares))
        return Batches(parts=parts, shares=np.array(weights) if weights else None)

    def shares(self) -> Array | None:
        """The weights, summing to 1, or None for minimax."""
        count = len(self.parts())
        if isinstance(self.weights, str) and self.weights == "minimax":
            return None
        shares = np.ones(count) if self.weights is None else np.asarray(self.weights)
        numeric = shares.dtype.kind in "iuf" and shares.shape == (count,)
        if not (numeric and np.isfinite(shares).all() and shares.min() >= 0 < shares.sum()):
            raise InputError(
                f"weights must be 'minimax' or {count} numbers that are not negative, "
                f"not {self.weights!r}."
            )
        return shares / shares.sum()


def minimax_weights(operators: list[Operator], sample: Sample) -> Array:
    """Minimise the sum of the mix's top eigenvalues, which is convex in the weights.

    Its gradient holds each context's ratio trace on the mix's contexture. At the minimum, the
    contexts with weight have equal traces, and so equal losses.
    """
    count, rng, backend = len(operators), sample.rng("minimax"), current().backend
    start: Array | None = None

    def traces(shares: Array) -> tuple[float, Array]:
        nonlocal start
        mix = SumOperator(operators, np.maximum(shares, 1e-9))
        start = iterative_eigenpairs(mix, sample.dimension, rng, 1e-3, start=start).vectors
        V = backend.put(start, sample.dtype)
        gradient = np.array([inner(V, part.matmat(V)).trace() for part in operators])
        return float(shares @ gradient) / unit, gradient / unit

    equal, unit = np.full(count, 1 / count), 1.0
    unit = max(traces(equal)[0], 1e-12)
    total = {"type": "eq", "fun": lambda w: w.sum() - 1, "jac": np.ones_like}
    options = {"maxiter": 20, "ftol": 1e-8 if sample.dtype == np.float64 else 1e-4}
    best = minimize(
        traces, equal, jac=True, bounds=[(0, 1)] * count, constraints=total, options=options
    )
    shares = np.where(best.x > 1e-6, best.x, 0)
    return shares / shares.sum()
