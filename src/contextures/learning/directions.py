"""Rows as directions from their centre."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from contextures.core.maps import RowMap
from contextures.core.sequences import UsualFeatures
from contextures.runtime.types import Array, Matrix
from contextures.store.registry import saved_as


@saved_as("UnitFeatures")
@dataclass(frozen=True, eq=False)
class UnitFeatures(RowMap):
    """The prepared features, less `centre`, at unit length. Sparse ones have no centre."""

    centre: Array | None

    @classmethod
    def fit(cls, features: Matrix) -> "UnitFeatures":
        return cls(features.mean(axis=0) if isinstance(features, np.ndarray) else None)

    def __call__(self, X: Any) -> Any:
        features = UsualFeatures()(X)
        if self.centre is None:
            return sp.csr_array(normalize(features))
        centred = features - self.centre
        return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-30)
