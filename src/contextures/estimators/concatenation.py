"""Several encoders side by side."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from contextures.contexts.teacher import teacher_operator
from contextures.core.context import Context, Trait
from contextures.core.maps import Joined
from contextures.core.operator import Operator
from contextures.core.sample import Sample
from contextures.core.solver import Solution, Solver
from contextures.core.spectrum import Spectrum
from contextures.estimators.encoder import Encoder, as_encoder
from contextures.runtime.errors import InputError
from contextures.runtime.registry import saved_as


@saved_as("Concatenation")
class Concatenation(Encoder):
    """Several encoders side by side, each learned on its own from the same prepared rows.

    Args:
        contexts: contexts, `ContextEncoder`s or other concatenations.
        n_components, solver: for the parts that are plain contexts.

    The other arguments are `ContextEncoder`'s. `spectra_` holds each part's `Spectrum`, and
    `spectrum_` their values in the order of the columns.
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
        random_state: Any = None,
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

    def _learn(self, sample: Sample) -> Solution:
        parts = [part._learn(sample) for part in self._parts()]
        spectra = [part.spectrum for part in parts]
        joined = Spectrum(  # in the order of the columns, for probes; it is no one operator's
            np.concatenate([spectrum.singular_values for spectrum in spectra]),
            solver="concatenation",
            exact=all(spectrum.exact for spectrum in spectra),
            residuals=np.concatenate([spectrum.residuals for spectrum in spectra]),
            distribution=False,
            notes=tuple(note for spectrum in spectra for note in spectrum.notes),
        )
        embedding = np.hstack([part.embedding for part in parts])
        return Solution(
            Joined([p.function for p in parts]), embedding, joined, {"spectra": spectra}
        )

    def _as_context(self) -> Context:
        return _Encoded(self)


class _Encoded(Context):
    """An encoder as a teacher, which is how a concatenation enters another mix."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder

    def has(self, trait: Trait) -> bool:
        return trait != Trait.KERNEL and self.encoder._has(trait)

    def operator(self, sample: Sample) -> Operator:
        found = self.encoder._learn(
            replace(sample, dtype=np.float64, exact_search=True, sketcher=None)
        )
        sample.ledger.approximate |= not found.spectrum.exact
        return teacher_operator(found.function, len(found.spectrum), sample, whiten=False)
