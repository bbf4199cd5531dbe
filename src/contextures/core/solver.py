"""What a solver is, and what it returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from contextures.core.context import Context
from contextures.core.labels import Labels
from contextures.core.maps import RowMap
from contextures.core.sample import Sample
from contextures.core.spectrum import Spectrum
from contextures.runtime.notices import Notice
from contextures.runtime.registry import Configurable
from contextures.runtime.types import Array


@dataclass(frozen=True)
class Solution:
    """An encoder, its values on the sample's rows, and its spectrum.

    Components are in descending order, exclude the constant, and have unit variance and a
    non-negative third moment. `details` holds what else the solver or the context measured.
    """

    function: RowMap
    embedding: Array
    spectrum: Spectrum
    details: dict[str, Any] = field(default_factory=dict)
    #: What the user should know. `spectrum.notes` holds the texts of these.
    notices: tuple[Notice, ...] = ()
    #: The features of a network before its training, as a baseline.
    untrained: RowMap | None = None
    #: From labels, steps and seconds, the features of the same network trained with supervision.
    supervised: Callable[[Labels, int, float], RowMap] | None = None

    def noting(self, notices: Iterable[Notice]) -> "Solution":
        """Return this solution with more notices, in its spectrum too. Repeats are dropped."""
        together = tuple(dict.fromkeys([*self.notices, *notices]))
        spectrum = replace(self.spectrum, notes=tuple(notice.text for notice in together))
        return replace(self, spectrum=spectrum, notices=together)


class Solver(Configurable, ABC):
    """Finds the top singular functions of any context."""

    #: Whether it trains a network.
    trains: ClassVar[bool] = False

    @abstractmethod
    def solve(self, context: Context, sample: Sample) -> Solution:
        """The top `sample.dimension` components, or as many as there are."""

    def trains_on(self, context: Context) -> bool:
        """Say whether it would train a network for `context`."""
        return self.trains

    def choose(self, context: Context, sample: Sample) -> "tuple[Solver, str]":
        """The solver that will do the work, and why."""
        return self, "it was asked for"
