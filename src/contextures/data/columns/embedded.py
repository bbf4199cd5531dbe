"""Columns of vectors, and columns of text or paths that a pretrained model turns into those."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.data.cells.nested import as_vector, first_cells, is_gap
from contextures.data.columns.base import Column, Conventions
from contextures.data.columns.counted_text import fit_ngrams
from contextures.data.columns.ngrams import NGrams
from contextures.runtime.errors import InputError
from contextures.runtime.privacy import note_sources
from contextures.runtime.types import Array
from contextures.store.registry import saved_as

_VARIANCE = 8.0  # a vector weighs as much as this many standardised columns


class Embedder(ABC):
    """A pretrained model with all its settings, which reads text or else `files`."""

    files: bool

    @property
    @abstractmethod
    def name(self) -> str:
        """The model's name on the hub, or its folder."""

    @abstractmethod
    def reads(self) -> str:
        """Say whether it reads "text", "images" or "recordings"."""

    @abstractmethod
    def __call__(self, inputs: list[Any]) -> Array:
        """Return a vector for each text or file, with NaN for a file that cannot be read."""

    def split(self, vectors: Array) -> tuple[Array, Array]:
        """Return the model's output, and the states of any middle layers that follow it."""
        return vectors, vectors[:, :0]

    @abstractmethod
    def carrying(self) -> "Embedder":
        """Return it with the model's files inside, or refuse if a saved model cannot hold them."""

    def inputs(self, column: pd.Series, folder: str | Path | None) -> list[Any]:
        """Return the cells as texts, or as paths. A relative path starts from `folder`."""
        texts = [cells.cell_text(cell).strip() for cell in column.astype(object).fillna("")]
        if not self.files:
            return texts
        paths = [path_of(text, folder) for text in texts]
        note_sources(path for path in paths if path.is_file())
        return paths


class Workers(Protocol):
    """Other processes that run an embedder, with `n_threads` in all."""

    @property
    def n_threads(self) -> int: ...

    def embed(self, embedder: Embedder, inputs: list[Any]) -> Array: ...


def path_of(cell: str, folder: str | Path | None) -> Path:
    return Path(folder or "", cell.replace("\\", "/"))


@dataclass(frozen=True)
class Embedded:
    """The vectors that `embedder` has made of a column's cells, a row for each."""

    embedder: Embedder
    vectors: Array


def readable_rows(vectors: Array) -> Array:
    """A file that cannot be read has NaN for its vector."""
    return np.flatnonzero(np.isfinite(vectors[:, 0]))


def check_some_are_read(column: str, inputs: list[Any], vectors: Array) -> None:
    if not len(readable_rows(vectors)):
        raise no_file_read(column, inputs[0])


def no_file_read(column: str, example: Path | None) -> InputError:
    return InputError(
        f"No file in the column {column!r} can be read{f', such as {example}' if example else ''}. "
        "Relative paths start from the table's own folder."
    )


def holds_vectors(column: pd.Series) -> bool:
    """Say whether the cells are arrays of numbers already."""
    first = next(iter(column.dropna()), None) if column.dtype == object else None
    return isinstance(first, np.ndarray) and first.dtype.kind in "biuf"


@saved_as("Vectors")
@dataclass(frozen=True, eq=False)
class Vectors(Column):
    """Centred and scaled as a whole, which keeps their geometry. A gap takes the mean.

    For embedded texts, `ngrams` counts their words too. The model's middle layers, if it gives
    any, are no features. They have a `centre_of_layers`, and learners of their own.
    """

    centre: Array
    unit: float
    embedder: Embedder | None
    ngrams: NGrams | None
    centre_of_layers: Array | None = None
    kind = "vectors"

    @classmethod
    def fit(cls, name: str, column: pd.Series, embedded: Embedded | None) -> "Vectors":
        """Fit a column of vectors, or one whose cells have been `embedded`."""
        if embedded is None:
            vectors = stacked_vectors(column)
            return cls(name, f"{vectors.shape[1]:,} features", *_scaling(vectors), None, None)
        embedder = embedded.embedder
        outputs, layers = embedder.split(embedded.vectors)
        note = f"{outputs.shape[1]:,} features from {embedder.name}"
        ngrams = None if embedder.files else fit_ngrams(cells.distinct_text(column)[1])
        if ngrams:
            note += f", and {len(ngrams):,} word and character n-grams"
        of_layers = layers.mean(axis=0, dtype=np.float64) if layers.size else None
        return cls(name, note, *_scaling(outputs), embedder, ngrams or None, of_layers)

    @property
    def width(self) -> int:
        return len(self.centre)

    @property
    def width_of_layers(self) -> int:
        return 0 if self.centre_of_layers is None else len(self.centre_of_layers)

    def encode(self, column: pd.Series, conventions: Conventions) -> Array:
        return self.scaled(self.vectors(column, conventions))

    def vectors(self, column: pd.Series, conventions: Conventions) -> Array:
        if self.embedder is None or holds_vectors(column):
            return stacked_vectors(column, self.width)
        inputs = self.embedder.inputs(column, conventions.folder)
        vectors = self.embedder(inputs)
        check_some_are_read(self.name, inputs, vectors)
        return vectors

    def scaled(self, vectors: Array) -> Array:
        return np.nan_to_num((vectors[:, : self.width] - self.centre) / self.unit)

    def centred_layers(self, vectors: Array) -> Array:
        return (vectors[:, self.width :] - self.centre_of_layers).astype(np.float32)


def _scaling(vectors: Array) -> tuple[Array, float]:
    """Return the centre and the unit."""
    unit = float(np.sqrt(np.nanvar(vectors, axis=0).sum() / _VARIANCE)) or 1.0
    return np.asarray(np.nanmean(vectors, axis=0, dtype=np.float64)), unit


def stacked_vectors(column: pd.Series, width: int | None = None) -> Array:
    """Return a row for each cell, with NaN for a gap. By default the first sets the `width`."""
    if width is None:
        first = as_vector(first_cells(column)[0])
        width = 0 if first is None else first.size
    gap = np.full(width, np.nan)
    vectors = [gap if is_gap(cell) else as_vector(cell) for cell in column]
    if any(vector is None or vector.shape != (width,) for vector in vectors):
        raise InputError(f"Column {column.name!r} needs vectors of {width:,} numbers each.")
    return np.array(vectors)
