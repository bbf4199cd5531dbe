"""Rows that have an order in time or space, as a context sees them."""

from dataclasses import dataclass, replace
from typing import Any

from contextures.core.maps import RowMap
from contextures.runtime.types import Array, Matrix
from contextures.store.registry import saved_as

#: What people use in each domain when they learn nothing.
USUAL_FEATURES = {
    "audio": "MFCCs",
    "series": "summary statistics",
    "images": "pixels",
    "text": "TF-IDF",
}


@dataclass(frozen=True, eq=False)
class PreparedSequences:
    """Sequences for `Future`, with their usual features for everything else.

    Attributes:
        domain: one of `USUAL_FEATURES`.
        items: the sequences, each of shape (time, channels). An image is (height, width,
            channels), and a document holds hashed word parts as (sentences, words, parts).
        features: the usual features of each row, on which every other context and model works.
        steps: shape (rows, 2): each row's item and its position there. None if rows are items.
        groups: a number for each item, such as its speaker's.
        names: what to call each item in a message.
        rate: samples a second, for audio.
        pooled: False asks an encoder for each frame of the items, in place of a vector a row.
        is_embedded: whether a pretrained model's vectors have taken the usual features' place.
    """

    domain: str
    items: list[Array]
    features: Matrix
    steps: Array | None = None
    groups: Array | None = None
    names: list[str] | None = None
    rate: int | None = None
    pooled: bool = True
    is_embedded: bool = False

    def only(self, rows: Array) -> "PreparedSequences":
        """Some rows, for an encoder. Steps keep the whole of their past."""
        if self.steps is not None:
            return replace(self, steps=self.steps[rows], features=self.features[rows])
        return replace(self, items=[self.items[row] for row in rows], features=self.features[rows])


@dataclass(frozen=True)
class Horizon:
    """How far to predict, and among what: the batch view of `Future`."""

    steps: int
    negatives: str
    exclude_own: bool
    candidates: int | None


@saved_as("UsualFeatures")
@dataclass(frozen=True)
class UsualFeatures(RowMap):
    """Lets a function of plain rows take sequences, or rows with their words."""

    def __call__(self, X: Any) -> Any:
        return getattr(X, "features", X)
