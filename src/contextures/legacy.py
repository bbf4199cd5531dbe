"""Classes that only earlier models and pickles hold. Only the store imports this."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from contextures.core.labels import EncodedLabels
from contextures.data.cells import cells
from contextures.data.columns.base import Column, Conventions, word_counts
from contextures.data.images.showing import ShownImage
from contextures.data.sequences.showing import Sound
from contextures.data.signals.showing import Curves
from contextures.data.views import RowView, Shown
from contextures.learning.forest import Forest
from contextures.runtime.types import Array
from contextures.store.registry import saved_as
from contextures.targets import Classes, Numbers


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


# The rest is for the plots and the review page of a result that was pickled with format 3.
class PickledLabels(EncodedLabels):
    def __setstate__(self, state: dict[str, Any]) -> None:
        target = Numbers() if state["classes"] is None else Classes(state["classes"])
        _become(self, EncodedLabels(state["rows"], state["values"], target))


class PickledSound(Sound):
    def __setstate__(self, state: dict[str, Any]) -> None:
        _become(self, Sound(state["samples"], state["rate"]))


class PickledView(RowView):
    def __setstate__(self, state: dict[str, Any]) -> None:
        shown: Shown | None = state["sound"]
        if state["image"] is not None:
            shown = ShownImage(state["image"])
        elif state["series"] is not None:
            shown = Curves(state["series"])
        _become(self, RowView(state["cells"], shown, state["file"]))


def _become(empty: Any, converted: Any) -> None:
    object.__setattr__(empty, "__class__", type(converted))
    vars(empty).update(vars(converted))
