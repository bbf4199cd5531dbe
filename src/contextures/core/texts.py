"""Rows that hold text, as contexts and fitted functions see them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from contextures.core.maps import RowMap
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array
from contextures.store.registry import saved_as

#: Takes a text's words, each with the space after it, and returns the words of another text.
Rewrite = Callable[[list[str]], list[str]]


@dataclass(frozen=True)
class Texts:
    """Lets a context change the texts of a sample's rows, and see the features that result.

    `origins` holds an input row for each of the sample's, and `encode` takes input rows.
    """

    origins: Array
    encode: Callable[[Array, Rewrite], Array]

    def rewritten(self, rows: Array, rewrite: Rewrite) -> Array:
        return self.encode(self.origins[rows], rewrite)

    def subset(self, chosen: Array) -> "Texts":
        return replace(self, origins=self.origins[chosen])


@dataclass(frozen=True, eq=False)
class WithWords:
    """Prepared rows of a table with text: the features, and the sparse n-grams beside them.

    `words` is None if vectors were given in place of the texts. `texts` holds the texts themselves
    of the first column that a pretrained model reads, and `layers` the centred states of any such
    model's middle layers.
    """

    features: Array
    words: sp.csr_array | None
    texts: Array | None = None
    layers: Array | None = None


@saved_as("Words")
@dataclass(frozen=True, eq=False)
class Words(RowMap):
    """The n-grams of `WithWords` rows at unit length, after multiplying them by any `weights`."""

    weights: Array | None = None

    def __call__(self, X: Any) -> Any:
        _require_texts(X)
        words = X.words if self.weights is None else X.words.multiply(self.weights)
        return sp.csr_array(normalize(words.astype(np.float32)))


@saved_as("MiddleLayers")
@dataclass(frozen=True, eq=False)
class MiddleLayers(RowMap):
    """The `layers` of `WithWords` rows, at unit length."""

    def __call__(self, X: Any) -> Array:
        _require_texts(X)
        return normalize(X.layers)


def _require_texts(rows: WithWords) -> None:
    if rows.words is None:
        raise InputError("The model also reads the words of its texts. Give those, not vectors.")


@saved_as("FeaturesAndWords")
@dataclass(frozen=True, eq=False)
class FeaturesAndWords(RowMap):
    """The features over `unit`, beside the n-grams."""

    unit: float

    def __call__(self, X: Any) -> Any:
        parts = [sp.csr_array(X.features / self.unit), Words()(X)]
        return sp.csr_array(sp.hstack(parts, format="csr"))
