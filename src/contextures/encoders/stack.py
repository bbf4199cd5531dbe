"""A context on the features that another encoder has learned."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sklearn.base import clone

from contextures.core.context import UNMIXED_TRAITS, Context, Trait
from contextures.core.maps import Chain
from contextures.core.sample import Sample
from contextures.core.solver import Solution, Solver
from contextures.encoders.context_encoder import as_encoder
from contextures.encoders.dimension import NETWORK_COMPONENTS
from contextures.encoders.encoder import Encoder, SolverChange
from contextures.encoders.weighting import weighted
from contextures.learning.directions import UnitFeatures
from contextures.runtime.errors import InputError
from contextures.runtime.notices import Code
from contextures.runtime.seeds import RandomState
from contextures.store.registry import saved_as


@saved_as("Stack")
class Stack(Encoder):
    """Encoders in a row, each of which learns from the output of the one before.

    Neighbours are often truer among learned features than among raw ones. An output is weighted by
    its singular values before the next encoder gets it, and a network's is brought to unit length.

    Parameters
    ----------
    contexts : list of Context or encoder
        Two or more, from the one that reads the data to the one whose components are returned. A
        plain context before the last gives 128 features. Pass an encoder for another width.
    n_components : int or "auto"
        The width of the last, if that is a plain context.
    solver : str or Solver
        The solver of the first, if that is a plain context. Later ones take "auto".
    scale, device, memory, n_jobs, random_state, pretrained
        As for `ContextEncoder`.

    Attributes
    ----------
    spectrum_ : Spectrum
        That of the last context.
    n_components_ : int
        The number of columns.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from contextures import Stack
    >>> from contextures.contexts import LearnedMetric, Neighbors
    >>> X, y = load_digits(return_X_y=True)
    >>> stack = Stack([LearnedMetric(), Neighbors(20)], n_components=4, random_state=0)
    >>> stack.fit(X[:200], y[:200]).transform(X[200:205]).shape
    (5, 4)
    """

    spec_name = "stack"
    spec_aliases = {"dim": "n_components"}

    def __init__(
        self,
        contexts: Sequence[Context | Encoder],
        n_components: int | str = 64,
        *,
        solver: str | Solver = "auto",
        scale: bool | None = None,
        device: str = "cpu",
        memory: float | str | None = None,
        n_jobs: int | None = None,
        random_state: RandomState = None,
        pretrained: Any = "auto",
    ) -> None:
        self.pretrained = pretrained
        self.contexts = contexts
        self.n_components = n_components
        self.solver = solver
        self.scale = scale
        self.device = device
        self.memory = memory
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _parts(self) -> list[Encoder]:
        if not isinstance(self.contexts, list | tuple) or len(self.contexts) < 2:
            raise InputError(f"Stack takes a list of two or more contexts, not {self.contexts!r}.")
        first, *middle, last = self.contexts
        return [
            as_encoder(first, NETWORK_COMPONENTS, self.solver),
            *(as_encoder(context, NETWORK_COMPONENTS) for context in middle),
            as_encoder(last, self.n_components),
        ]

    def has(self, trait: Trait) -> bool:
        if trait in (Trait.SEQUENCES, Trait.PAIRWISE):  # these say how the data is read
            return self._parts()[0].has(trait)
        return trait not in UNMIXED_TRAITS and any(part.has(trait) for part in self._parts())

    def count_networks(self) -> int:
        return sum(part.count_networks() for part in self._parts())

    def with_solvers(self, change: SolverChange) -> Encoder:
        contexts = [
            part.with_solvers(change) if part.count_networks() else given
            for given, part in zip(self.contexts, self._parts(), strict=True)
        ]
        return clone(self).set_params(contexts=contexts)

    def learn(self, sample: Sample) -> Solution:
        if sample.partitions:
            raise InputError("A stack needs all rows on one machine. Fit its parts one by one.")
        first, *later = self._parts()
        solution = _features_of(first, first.learn(sample))
        for part in later:
            solution = _learned_on(solution, part, sample)
            if part is not later[-1]:
                solution = _features_of(part, solution)
        return solution

    def learn_after(self, first: Solution, sample: Sample) -> Solution:
        """Learn a stack of two, given what its first part has learned from the same sample."""
        below, above = self._parts()
        return _learned_on(_features_of(below, first), above, sample)


def _features_of(encoder: Encoder, solution: Solution) -> Solution:
    """Return an encoder's solution in the form in which the next one should see it."""
    if not len(solution.spectrum):
        raise InputError(f"A part of the stack has no component. {solution.spectrum.notes[-1]}")
    if not solution.is_weighted:
        solution = weighted(solution)
    if not encoder.count_networks():
        return solution
    # A network's output is short for a row that it is unsure of, which says nothing of its kind.
    unit_length = UnitFeatures.fit(solution.embedding)
    function = Chain(solution.function, unit_length)
    return replace(solution, function=function, embedding=unit_length(solution.embedding))


def _learned_on(below: Solution, encoder: Encoder, sample: Sample) -> Solution:
    features = replace(sample.with_rows(below.embedding), image_shape=None, sequences=None)
    above = encoder.learn(features)
    details = {"training": below.details["training"]} if "training" in below.details else {}
    spectrum = replace(above.spectrum, exact=above.spectrum.exact and below.spectrum.exact)
    stacked = Solution(
        Chain(below.function, above.function), above.embedding, spectrum, details | above.details
    )
    stacked = replace(stacked, is_weighted=above.is_weighted)
    # We chose how many features the part below gives, so a shortfall there is no news.
    of_below = [notice for notice in below.notices if notice.code != Code.FEWER_COMPONENTS]
    return stacked.noting([*of_below, *above.notices])
