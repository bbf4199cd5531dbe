"""What a preparation is: the saved recipe that turns one kind of input into numbers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from contextures.core.maps import RowMap
from contextures.core.sample import Sample
from contextures.data.columns.embedded import Embedder
from contextures.data.columns.words import TableWords
from contextures.runtime.errors import InputError
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array, Matrix

# A model is applied to about this many cells at a time, which bounds its working memory.
_CHUNK_CELLS = 1 << 25
_LEAST_CHUNK_ROWS = 1024
_MOST_CHUNK_ROWS = 65_536


class Preparation(ABC):
    """Fitted on the training rows, and applied unchanged to new ones."""

    #: For each feature, the number of the input column that it came from.
    sources: Array
    image_shape: tuple[int, ...] | None
    #: Whether a table's columns are taken in their order, so that an extra one must be removed.
    reads_by_position: ClassVar[bool] = False
    #: False if a row's features depend on the rows before it, so that all must be read at once.
    rows_are_independent: ClassVar[bool] = True

    @property
    @abstractmethod
    def standardises(self) -> bool:
        """Whether the columns are taken as measurements in units of their own."""

    @abstractmethod
    def __call__(self, X: Any) -> Any:
        """Return the features: a matrix, or for sequences a record that holds one."""

    @abstractmethod
    def apply(self, function: RowMap, X: Any, model_name: str) -> Array:
        """Check and prepare a user's `X`, and return `function` of it, a row for each row."""

    @abstractmethod
    def decisions(self) -> list[dict[str, Any]]:
        """Say what was done with each column, for the report."""

    def column_names(self) -> list[str] | None:
        """Name the columns that `sources` counts, unless one alone would mean nothing to a user."""
        return None

    def columns_of(self, *kinds: str) -> list[int]:
        """Return the numbers of a table's columns of some `kinds`, such as "date"."""
        return []

    def embedders(self) -> dict[str, Embedder]:
        """Return the pretrained model of each of a table's columns that has one."""
        return {}

    def identifiers(self) -> list[str]:
        """Return a table's columns that were left out because they only name the rows."""
        return []

    @property
    def words(self) -> TableWords | None:
        """The n-grams of any text, which `for_model` gives beside the features."""
        return None

    def sample(self, X: Any, seed: int, merge: bool = True) -> Sample:
        """Prepare the training rows for contexts. With `merge`, copies of a row become one."""
        layout = {"sources": self.sources, "image_shape": self.image_shape}
        return Sample.of(self(X), merge=merge, seed=seed, **layout)

    def on_features(self, function: RowMap) -> RowMap:
        """Let a function of a sample's rows take what `for_model` returns."""
        return function

    def for_model(self, X: Any) -> Any:
        """Return what a fitted model's functions take."""
        return self(X)


def row_chunks(X: Matrix) -> Iterator[Matrix]:
    size = int(np.clip(_CHUNK_CELLS // X.shape[1], _LEAST_CHUNK_ROWS, _MOST_CHUNK_ROWS))
    for at in blocks(X.shape[0], size):
        yield X[at]


def check_width(found: int, expected: int, model_name: str) -> None:
    if found != expected:  # scikit-learn's checks look for these words
        raise InputError(
            f"X has {found} features, but {model_name} is expecting {expected} features as input."
        )
