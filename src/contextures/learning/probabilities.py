"""Fitted functions that turn another's logits into probabilities."""

from dataclasses import dataclass

from scipy.special import expit, softmax

from contextures.core.maps import RowMap
from contextures.runtime.types import Array, Matrix
from contextures.store.registry import saved_as


@saved_as("Logistic")
@dataclass(frozen=True, eq=False)
class Logistic(RowMap):
    """The probabilities whose log odds are inner(x) + offset."""

    inner: RowMap
    offset: float | Array

    def __call__(self, X: Matrix) -> Array:
        return expit(self.inner(X) + self.offset)


@saved_as("Softmax")
@dataclass(frozen=True, eq=False)
class Softmax(RowMap):
    """The probabilities for the logits of `inner`. Of two classes, only the second's is given."""

    inner: RowMap

    def __call__(self, X: Matrix) -> Array:
        probabilities = softmax(self.inner(X), axis=1)
        return probabilities[:, 1:] if probabilities.shape[1] == 2 else probabilities
