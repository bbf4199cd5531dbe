"""What a solver is, and what it returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from sklearn.base import BaseEstimator

from contextures.core.context import Context
from contextures.core.labels import EncodedLabels
from contextures.core.maps import RowMap
from contextures.core.sample import Sample
from contextures.core.spectrum import Spectrum
from contextures.runtime.notices import Notice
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
    supervised: Callable[[EncodedLabels, int, float], RowMap] | None = None
    #: Whether the components have been weighted, and so no longer have unit variance.
    is_weighted: bool = False
    #: From labels, the trained network's predictions of their targets after going on with them.
    fine_tuned: Callable[[EncodedLabels], RowMap] | None = None

    def noting(self, notices: Iterable[Notice]) -> "Solution":
        """Return this solution with more notices, in its spectrum too. Repeats are dropped."""
        together = tuple(dict.fromkeys([*self.notices, *notices]))
        spectrum = replace(self.spectrum, notes=tuple(notice.text for notice in together))
        return replace(self, spectrum=spectrum, notices=together)


class Solver(BaseEstimator, ABC):
    """A method that finds the top singular functions of any context.

    A solver holds parameters only. A subclass implements `solve`.

    Attributes
    ----------
    trains : bool
        Whether solvers of this class train a network.
    """

    trains: ClassVar[bool] = False

    @abstractmethod
    def solve(self, context: Context, sample: Sample) -> Solution:
        """Find the top singular functions of a context on a sample.

        Parameters
        ----------
        context : Context
            The context to solve.
        sample : Sample
            The rows, and the number of components wanted.

        Returns
        -------
        Solution
            The top `sample.dimension` components, or as many as there are.
        """

    def trains_on(self, context: Context) -> bool:
        """Say whether this solver would train a network for a context.

        Parameters
        ----------
        context : Context
            The context to solve.

        Returns
        -------
        bool
            By default, `trains`.
        """
        return self.trains

    def choose(self, context: Context, sample: Sample) -> "tuple[Solver, str]":
        """Return the solver that will do the work, and the reason.

        Parameters
        ----------
        context : Context
            The context to solve.
        sample : Sample
            The rows to solve it on.

        Returns
        -------
        solver : Solver
            By default, this solver itself.
        reason : str
            Why it was chosen.
        """
        return self, "it was asked for"
