"""What a context is."""

from abc import ABC, abstractmethod
from enum import StrEnum, auto
from typing import Any, ClassVar

from contextures.core.batches import Batches
from contextures.core.operator import Operator
from contextures.core.sample import Sample
from contextures.runtime.registry import Configurable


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
        With landmarks it needs only sums over the rows, so it can run on a cluster.
    NETWORK
        Its default solver is a network.
    SEQUENCES
        It reads the data as sequences, and not as rows.
    """

    LABELS = auto()
    SIDE = auto()
    TRANSDUCTIVE = auto()
    KERNEL = auto()
    PAIRWISE = auto()
    STREAMS = auto()
    NETWORK = auto()
    SEQUENCES = auto()


class Context(Configurable, ABC):
    """Says what belongs with a row x: a law P(A | x), or a kernel that stands in for one.

    A context holds parameters only. A subclass implements `operator`, and sets the class
    attributes below where it differs from their defaults.
    """

    #: Its name in a SPEC, and the SPEC's short names for arguments.
    spec_name: ClassVar[str] = ""
    spec_aliases: ClassVar[dict[str, str]] = {}
    #: The arguments that a SPEC gives as a file, each with its kind: "matrix" or "edges".
    spec_files: ClassVar[dict[str, str]] = {}
    #: The argument that sets the strength of association, and whether raising it strengthens it.
    strength: ClassVar[tuple[str, bool] | None] = None
    #: Values of that argument from strong to weak association, or the reverse, for `score --sweep`.
    sweep: ClassVar[tuple[float, ...]] = ()
    #: What the rest of the library must know to treat it rightly.
    traits: ClassVar[frozenset[Trait]] = frozenset()

    @abstractmethod
    def operator(self, sample: Sample) -> Operator:
        """The operator that this context defines on `sample`."""

    def batches(self, sample: Sample) -> Batches:
        """What a trainer can draw. Every context offers at least its operator."""
        return Batches(self.operator(sample))

    def has(self, trait: Trait) -> bool:
        return trait in self.traits

    def search_width(self) -> int:
        """The neighbours it will ask for, so that one search can serve several contexts."""
        return 0

    def on_fraction(self, fraction: float) -> "Context":
        """The context that behaves on a random `fraction` of the rows as this does on all."""
        return self

    def _advice(self, stronger: bool) -> str:
        """The change that makes the association stronger or weaker."""
        if self.strength is None:
            return "Try another context."
        name, rises = self.strength
        return f"{'Raise' if rises == stronger else 'Lower'} {name}."

    def __sklearn_clone__(self) -> Any:
        """Contexts never change their parameters, so a clone can share large arrays."""
        return type(self)(**{k: _cloned(v) for k, v in self.get_params(deep=False).items()})


def _cloned(value: Any) -> Any:
    if isinstance(value, list | tuple) and any(isinstance(item, Context) for item in value):
        return type(value)(_cloned(item) for item in value)
    return value.__sklearn_clone__() if isinstance(value, Context) else value
