"""What a context is."""

from abc import ABC, abstractmethod
from enum import StrEnum, auto
from typing import Any, ClassVar

from sklearn.base import BaseEstimator

from contextures.core.batches import Batches
from contextures.core.operator import Operator
from contextures.core.sample import Sample
from contextures.runtime.advice import (
    in_shell,
)
from contextures.runtime.types import Array


class Trait(StrEnum):
    """A fact about a context that decides how it may be used.

    Attributes
    ----------
    LABELS
        It reads the labels, so it is learned again in every fold.
    SIDE
        It holds data with one entry for each row, so the rows cannot be thinned.
    TRANSDUCTIVE
        It knows only the training rows, so new rows are embedded less well.
    KERNEL
        Its exact operator is a dense n × n kernel, which landmarks can replace.
    PAIRWISE
        Its input is a kernel matrix, whose rows must not be merged.
    STREAMS
        With landmarks or anchors it needs only sums over the rows, so it can run on a cluster.
    NETWORK
        Its default solver is a network.
    SEQUENCES
        It reads the data as sequences, and not as rows.
    ANCHORS
        It links rows to their neighbours, and can link them to a few thousand anchors instead.
    VIEWS
        It changes the rows' own pixels, words or cells, so `auto` gives them no pretrained model.
    """

    LABELS = auto()
    SIDE = auto()
    TRANSDUCTIVE = auto()
    KERNEL = auto()
    PAIRWISE = auto()
    STREAMS = auto()
    NETWORK = auto()
    SEQUENCES = auto()
    ANCHORS = auto()
    VIEWS = auto()


#: A mix lacks these traits even if its parts have them, since it needs all the rows at once.
UNMIXED_TRAITS = frozenset({Trait.STREAMS, Trait.ANCHORS})


class Context(BaseEstimator, ABC):
    """What belongs with a row x: a law P(A | x), or a kernel that stands in for one.

    A context holds parameters only. A subclass implements `operator`, and sets the class
    attributes below where it differs from their defaults.

    Attributes
    ----------
    spec_name : str
        Its name in a SPEC.
    spec_aliases : dict of str to str
        The SPEC's short names for arguments, each with the argument that it stands for.
    spec_files : dict of str to str
        The arguments that a SPEC gives as a file or by an import path, each with its kind:
        "matrix", "edges", "pairs" or "code".
    strength : tuple of (str, bool) or None
        The argument that sets the strength of association, and whether raising that argument
        makes the association stronger.
    sweep : tuple of float
        The values of that argument that a sweep tries, from strong to weak association or the
        reverse.
    traits : frozenset of Trait
        What the rest of the library must know to treat the context rightly.
    """

    spec_name: ClassVar[str] = ""
    spec_aliases: ClassVar[dict[str, str]] = {}
    spec_files: ClassVar[dict[str, str]] = {}
    strength: ClassVar[tuple[str, bool] | None] = None
    sweep: ClassVar[tuple[float, ...]] = ()
    traits: ClassVar[frozenset[Trait]] = frozenset()

    @abstractmethod
    def operator(self, sample: Sample) -> Operator:
        """Build the operator that this context defines on a sample.

        Parameters
        ----------
        sample : Sample
            The distinct rows, and the solver's settings.

        Returns
        -------
        Operator
            TT* on the sample's rows.
        """

    def batches(self, sample: Sample) -> Batches:
        """Return what a trainer can draw from this context.

        Parameters
        ----------
        sample : Sample
            The rows to train on.

        Returns
        -------
        Batches
            By default, only the context's operator.
        """
        return Batches(self.operator(sample))

    def has(self, trait: Trait) -> bool:
        """Say whether this context has a trait.

        Parameters
        ----------
        trait : Trait
            The trait to look for.

        Returns
        -------
        bool
            By default, whether it is in `traits`.
        """
        return trait in self.traits

    def search_width(self) -> int:
        """Say how many neighbours it will ask for, so that one search can serve several contexts.

        Returns
        -------
        int
            The number of neighbours, or 0 if it does not search.
        """
        return 0

    def on_fraction(self, fraction: float) -> "Context":
        """Return the context that behaves on a random part of the rows as this one does on all.

        Parameters
        ----------
        fraction : float
            The share of the rows that the part holds.

        Returns
        -------
        Context
            By default, this context itself.
        """
        return self

    def component_signs(self, embedding: Array, sample: Sample) -> Array | None:
        """Return the sign that each component should have, if their direction has a meaning."""
        return None

    def strength_advice(self, stronger: bool) -> str:
        """Return a sentence that says how to make the association stronger, or else weaker."""
        if self.strength is None:
            return "Try another context."
        name, raising_strengthens = self.strength
        verb = "Raise" if raising_strengthens == stronger else "Lower"
        if in_shell():  # where a context is written as a SPEC
            name = next((short for short, full in self.spec_aliases.items() if full == name), name)
        return f"{verb} {name}."

    def __sklearn_clone__(self) -> Any:
        """Contexts never change their parameters, so a clone can share large arrays."""
        parameters = self.get_params(deep=False)
        return type(self)(**{name: _cloned(value) for name, value in parameters.items()})


def _cloned(value: Any) -> Any:
    """Clone the contexts in a parameter's value, and share everything else."""
    if isinstance(value, list | tuple) and any(isinstance(item, Context) for item in value):
        return type(value)(_cloned(item) for item in value)
    return value.__sklearn_clone__() if isinstance(value, Context) else value
