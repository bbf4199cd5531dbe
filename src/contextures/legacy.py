"""Classes that only earlier models hold. No fit makes them, and only the store imports this."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.data.columns.base import Column, Conventions, word_counts
from contextures.learning.forest import Forest
from contextures.runtime.types import Array
from contextures.store.registry import saved_as


@saved_as("Text")
@dataclass(frozen=True, eq=False)
class Text(Column):
    """Hashed words, weighted by rarity, at unit length, on their main directions.

    This is how models of format 1 read text. `CountedText` cannot give the same features.
    """

    rarity: Array
    directions: Array
    kind = "text"

    @property
    def width(self) -> int:
        return self.directions.shape[1]

    def encode(self, column: pd.Series, conventions: Conventions) -> Array:
        codes, text = cells.distinct_text(column)
        words = word_counts(text, len(self.rarity))
        lengths = np.sqrt(np.maximum(words @ self.rarity**2, 1e-12))[:, None]
        return (words @ (self.rarity[:, None] * self.directions) / lengths)[codes]


# Python lets an object change its class only within one family, so these two are `RowMap`s.
@saved_as("Boosted")
class Boosted(Forest):
    """Stands for XGBoost's trees in a pickle, until the migration has converted them."""


@saved_as("RoundOutputs")
class RoundOutputs(Forest):
    """Stands for XGBoost's trees in a pickle, until the migration has converted them."""
