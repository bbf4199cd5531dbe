"""Fitted functions that end in a link."""

from dataclasses import dataclass

from contextures.core.maps import RowMap
from contextures.runtime.types import Array, Matrix
from contextures.store.registry import saved_as
from contextures.targets.links import Link, logarithms, tempered, widened


@saved_as("Linked")
@dataclass(frozen=True, eq=False)
class Linked(RowMap):
    """link(inner(x))."""

    inner: RowMap
    link: Link

    def __call__(self, X: Matrix) -> Array:
        return self.link(self.inner(X))


@saved_as("Logarithms")
@dataclass(frozen=True, eq=False)
class Logarithms(RowMap):
    """log(inner(x) + doubt)."""

    inner: RowMap
    doubt: float

    def __call__(self, X: Matrix) -> Array:
        return logarithms(self.inner(X), self.doubt)


@saved_as("Tempered")
@dataclass(frozen=True, eq=False)
class Tempered(RowMap):
    """The probabilities that `inner` gives the `present` classes, raised to a `power`.

    The other classes of the `n_classes` get none.
    """

    inner: RowMap
    present: Array
    n_classes: int
    power: float = 1.0

    def __call__(self, X: Matrix) -> Array:
        return tempered(widened(self.inner(X), self.present, self.n_classes), self.power)
