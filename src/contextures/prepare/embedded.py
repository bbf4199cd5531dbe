"""Columns of vectors, and columns of text or paths that a pretrained model turns into those."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from contextures.prepare import cells
from contextures.prepare.columns import Column, Conventions
from contextures.runtime.errors import InputError, argument
from contextures.runtime.registry import saved_as
from contextures.runtime.types import Array

_VARIANCE = 8.0  # a vector weighs as much as this many standardised columns


@saved_as("Embedder")
@dataclass(frozen=True, eq=False)
class Embedder:
    """A `Pretrained` encoder of text or of `files`, with a digest of the weights that it had."""

    encoder: Any
    files: bool
    fingerprint: str

    def reads(self) -> str:
        """Open the model, and say whether it reads "text", "images" or "recordings"."""
        return self.encoder._open(self.files).reads

    def inputs(self, column: pd.Series, folder: str | Path | None) -> list[Any]:
        """A relative path starts from `folder`."""
        text = [cells.cell_text(cell).strip() for cell in column.astype(object).fillna("")]
        return [Path(folder or "", t.replace("\\", "/")) for t in text] if self.files else text

    def __call__(self, inputs: list[Any]) -> Array:
        if self.encoder._open(self.files).fingerprint != self.fingerprint:
            raise InputError(
                f"{self.encoder.model} has other weights than when this model was fitted. Restore "
                f"them, or fit again, with {argument('revision')} to hold a model of the hub to "
                "one commit."
            )
        return self.encoder.transform(inputs)


def holds_vectors(column: pd.Series) -> bool:
    return column.dtype == object and isinstance(next(iter(column.dropna()), None), np.ndarray)


def _stacked(column: pd.Series, width: int) -> Array:
    gap = np.full(width, np.nan)
    vectors = [cell if isinstance(cell, np.ndarray) else gap for cell in column]
    if any(vector.shape != (width,) or vector.dtype.kind not in "biuf" for vector in vectors):
        raise InputError(f"Column {column.name!r} needs vectors of {width:,} numbers each.")
    return np.array(vectors)


@saved_as("Vectors")
@dataclass(frozen=True, eq=False)
class Vectors(Column):
    """Centred and scaled as a whole, which keeps their geometry. A gap takes the mean."""

    centre: Array
    unit: float
    embedder: Embedder | None
    kind = "vectors"

    @classmethod
    def fit(cls, name: str, column: pd.Series, embedder: Embedder | None) -> "Vectors":
        Z = _stacked(column, column.dropna().iloc[0].size)
        unit = float(np.sqrt(np.nanvar(Z, axis=0).sum() / _VARIANCE)) or 1.0
        note = f"{Z.shape[1]:,} features" + (f" from {embedder.encoder.model}" if embedder else "")
        return cls(name, note, np.asarray(np.nanmean(Z, axis=0, dtype=np.float64)), unit, embedder)

    @property
    def width(self) -> int:
        return len(self.centre)

    def encode(self, column: pd.Series, conventions: Conventions) -> Array:
        if self.embedder is None or holds_vectors(column):
            Z = _stacked(column, self.width)
        else:
            Z = self.embedder(inputs := self.embedder.inputs(column, conventions.folder))
            if np.isnan(Z[:, 0]).all():
                raise InputError(
                    f"No file in the column {self.name!r} can be read, such as {inputs[0]}. "
                    "Relative paths start from the table's own folder."
                )
        return np.nan_to_num((Z - self.centre) / self.unit)
