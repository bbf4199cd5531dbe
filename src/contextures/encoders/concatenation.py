"""Several encoders side by side."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.base import clone

from contextures.contexts.teacher import teacher_operator
from contextures.core.context import Context, Trait
from contextures.core.maps import Chain, Joined, RowMap
from contextures.core.operator import Operator
from contextures.core.sample import Sample
from contextures.core.sequences import UsualFeatures
from contextures.core.solver import Solution, Solver
from contextures.core.spectrum import Spectrum
from contextures.encoders.context_encoder import as_encoder
from contextures.encoders.encoder import Encoder, SolverChange
from contextures.runtime.errors import InputError
from contextures.runtime.registry import saved_as
from contextures.runtime.seeds import RandomState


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
    scale, device, memory, n_jobs, random_state
        As for `ContextEncoder`. They hold for all the parts.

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
    ) -> None:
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

    def _has(self, trait: Trait) -> bool:
        return trait != Trait.STREAMS and any(part._has(trait) for part in self._parts())

    def _count_networks(self) -> int:
        return sum(part._count_networks() for part in self._parts())

    def _with_solvers(self, change: SolverChange) -> Encoder:
        contexts = [
            part._with_solvers(change) if part._count_networks() else given
            for given, part in zip(self.contexts, self._parts(), strict=True)
        ]
        return clone(self).set_params(contexts=contexts)

    def _learn(self, sample: Sample) -> Solution:
        parts = self._parts()
        solutions = [part._learn(sample) for part in parts]
        functions: list[RowMap | None] = [
            self._on_own_input(part, solution.function)
            for part, solution in zip(parts, solutions, strict=True)
        ]
        embedding = np.hstack([solution.embedding for solution in solutions])
        spectra = [solution.spectrum for solution in solutions]
        joined = Solution(
            Joined(functions), embedding, _side_by_side(spectra), {"spectra": spectra}
        )
        return joined.noting(notice for solution in solutions for notice in solution.notices)

    def _on_own_input(self, part: Encoder, function: RowMap) -> RowMap:
        """If one part reads sequences, the whole is given those, and the rest need their rows."""
        if self._has(Trait.SEQUENCES) and not part._has(Trait.SEQUENCES):
            return Chain(UsualFeatures(), function)
        return function

    def _as_context(self) -> Context:
        return _AsTeacher(self)


def _side_by_side(spectra: list[Spectrum]) -> Spectrum:
    """Join the values in the order of the columns, for probes. They are no one operator's."""
    return Spectrum(
        np.concatenate([spectrum.singular_values for spectrum in spectra]),
        solver="concatenation",
        exact=all(spectrum.exact for spectrum in spectra),
        residuals=np.concatenate([spectrum.residuals for spectrum in spectra]),
        distribution=False,
    )


class _AsTeacher(Context):
    """An encoder as a teacher, which is how a concatenation enters another mix."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder

    def has(self, trait: Trait) -> bool:
        return trait != Trait.KERNEL and self.encoder._has(trait)

    def operator(self, sample: Sample) -> Operator:
        on_own_terms = replace(sample, dtype=np.float64, exact_search=True, sketcher=None)
        solution = self.encoder._learn(on_own_terms)
        sample.ledger.approximate |= not solution.spectrum.exact
        return teacher_operator(solution.function, len(solution.spectrum), sample, whiten=False)
