"""Several encoders side by side."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from contextures.core.context import UNMIXED_TRAITS, Context, Trait
from contextures.core.maps import Chain, Joined, RowMap
from contextures.core.sample import Sample
from contextures.core.sequences import UsualFeatures
from contextures.core.solver import Solution, Solver
from contextures.core.spectrum import Spectrum
from contextures.data.default_contexts import Purpose
from contextures.data.input import Input
from contextures.encoders.context_encoder import as_encoder
from contextures.encoders.dimension import MIX_COMPONENTS, MOST_COMPONENTS, leading
from contextures.encoders.encoder import Encoder, SolverChange
from contextures.encoders.weighting import weighted
from contextures.runtime.checks import check_count
from contextures.runtime.errors import InputError, counted
from contextures.runtime.notices import Code, Notice
from contextures.runtime.seeds import RandomState
from contextures.store.registry import saved_as


@saved_as("Concatenation")
class Concatenation(Encoder):
    """Several encoders side by side, each learned on its own from the same prepared rows.

    Parameters
    ----------
    contexts : list of Context, ContextEncoder or Concatenation
        The parts, in the order of their columns.
    n_components : int or "auto"
        The width of each part that is a plain context.
    solver : str or Solver
        The solver of each part that is a plain context.
    scale, device, memory, n_jobs, random_state, pretrained
        As for `ContextEncoder`. They hold for all the parts.
    weighted : bool
        Whether to weigh each part as `ContextEncoder` can, so that all have the same variance.
    total : int, optional
        For a weighted one, the most columns in all. Those of largest variance are kept.

    Attributes
    ----------
    spectra_ : list of Spectrum
        Each part's spectrum.
    spectrum_ : Spectrum
        Their values, in the order of the columns.
    n_components_ : int
        The number of columns in all.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from contextures import Concatenation
    >>> from contextures.contexts import Linear, Neighbors
    >>> both = Concatenation([Linear(), Neighbors(30)], n_components=4, random_state=0)
    >>> both.fit_transform(load_digits().data[:300]).shape
    (300, 8)
    """

    spec_name = "concat"
    spec_aliases = {"dim": "n_components"}
    spectra_: list[Spectrum]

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
        weighted: bool = False,
        total: int | None = None,
        pretrained: Any = "auto",
    ) -> None:
        self.pretrained = pretrained
        self.weighted = weighted
        self.total = total
        self.contexts = contexts
        self.n_components = n_components
        self.solver = solver
        self.scale = scale
        self.device = device
        self.memory = memory
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _parts(self) -> list[Encoder]:
        if not isinstance(self.contexts, list | tuple) or not self.contexts:
            raise InputError(f"Concatenation takes a list of contexts, not {self.contexts!r}.")
        return [as_encoder(part, self.n_components, self.solver) for part in self.contexts]

    def has(self, trait: Trait) -> bool:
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
        parts = self._parts()
        solutions = [self._learned(part, sample) for part in parts]
        functions: list[RowMap | None] = [
            self._on_own_input(part, solution.function)
            for part, solution in zip(parts, solutions, strict=True)
        ]
        embedding = np.hstack([solution.embedding for solution in solutions])
        spectra = [solution.spectrum for solution in solutions]
        joined = Solution(
            Joined(functions), embedding, _side_by_side(spectra), {"spectra": spectra}
        )
        joined = replace(joined, is_weighted=any(each.is_weighted for each in solutions))
        joined = joined.noting(notice for solution in solutions for notice in solution.notices)
        return joined if self.total is None else self._cut_to_total(joined)

    def _learned(self, part: Encoder, sample: Sample) -> Solution:
        solution = part.learn(sample)
        if not self.weighted:
            return solution
        # A part of low rank keeps its full share of the variance, so it has lost nothing.
        if len(solution.spectrum):
            notices = [each for each in solution.notices if each.code != Code.FEWER_COMPONENTS]
            solution = replace(solution, notices=()).noting(notices)
        return solution if solution.is_weighted else weighted(solution)

    def _cut_to_total(self, joined: Solution) -> Solution:
        if not self.weighted:
            raise InputError("total needs weighted, since the weights decide which columns stay.")
        total = check_count("total", self.total, 1, MOST_COMPONENTS)
        if len(joined.spectrum) < total:
            found = counted(len(joined.spectrum), "component")
            text = f"The parts have only {found} in all, not {total}."
            joined = joined.noting([Notice(Code.FEWER_COMPONENTS, text)])
        return leading(joined, total)

    def is_weighted(self) -> bool:
        return self.weighted

    def with_width(self, width: int) -> Encoder:
        if self.weighted:
            return clone(self).set_params(n_components=width, total=width)
        return clone(self).set_params(n_components=max(1, width // len(self._parts())))

    def _on_own_input(self, part: Encoder, function: RowMap) -> RowMap:
        """If one part reads sequences, the whole is given those, and the rest need their rows."""
        if self.has(Trait.SEQUENCES) and not part.has(Trait.SEQUENCES):
            return Chain(UsualFeatures(), function)
        return function


def _side_by_side(spectra: list[Spectrum]) -> Spectrum:
    """Join the values in the order of the columns, for probes. They are no one operator's."""
    return Spectrum(
        np.concatenate([spectrum.singular_values for spectrum in spectra]),
        solver="concatenation",
        exact=all(spectrum.exact for spectrum in spectra),
        residuals=np.concatenate([spectrum.residuals for spectrum in spectra]),
        distribution=False,
    )


def default_mix(data: Input, sample: Sample) -> Concatenation | None:
    """Return the embedding for an unknown target, or None if only a network can learn it."""
    contexts = data.contexts(sample, Purpose.UNKNOWN_TARGET)
    return Concatenation(contexts, weighted=True, total=MIX_COMPONENTS) if contexts else None
