"""A known model of text after fine-tuning, which predicts without torch."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from contextures.core.maps import RowMap
from contextures.pretrained.catalogue import KnownModel
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array
from contextures.store.registry import saved_as

_LARGEST_BYTE = 127


@saved_as("TunedVectors")
@dataclass(frozen=True, eq=False)
class TunedVectors(RowMap):
    """The mean of the last layer over a text's first piece, at unit length.

    Each tuned weight is the `model`'s own, plus its `changes` times its entry in `units`.
    """

    model: KnownModel
    precision: str
    changes: dict[str, Array]
    units: dict[str, float]

    @classmethod
    def of(cls, model: KnownModel, precision: str, changes: dict[str, Array]) -> "TunedVectors":
        """Training moves a weight so little that one byte holds its change well."""
        units = {name: float(abs(each).max()) / _LARGEST_BYTE for name, each in changes.items()}
        as_bytes = {
            name: np.rint(each / (units[name] or 1)).astype(np.int8)
            for name, each in changes.items()
        }
        return cls(model, precision, as_bytes, units)

    def __call__(self, X: Any) -> Array:
        if X.texts is None:
            raise InputError("The model was fine-tuned on its texts. Give those, not vectors.")
        network = _network(self)
        codes, texts = pd.factorize(X.texts)
        pieces = [[network.tokens.first_piece(each)] for each in network.tokens.of(list(texts))]
        means = network.means(pieces)[:, -1].astype(np.float64)
        return (means / np.linalg.norm(means, axis=1, keepdims=True))[codes]


@lru_cache(maxsize=4)
def _network(tuned: TunedVectors) -> Any:
    from contextures.pretrained.texts import TextNetwork  # a saved model opens without the runtime

    published = tuned.model.weights()
    weights = {
        name: published[name] + np.float32(tuned.units[name]) * change
        for name, change in tuned.changes.items()
    }
    return TextNetwork(tuned.model, tuned.precision, weights)
