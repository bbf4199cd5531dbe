"""The post-hoc eigenproblem, which orders a network's features and gives them a spectrum."""

from dataclasses import dataclass

import numpy as np

from contextures.core.linalg import whitener
from contextures.runtime.types import Array

Pairs = tuple[Array, Array, Array]

_NOISE_LEVEL = 1e-7  # about the precision of float32, in which networks compute


@dataclass(frozen=True)
class Moments:
    """For each part of a mix, C = Cov[Φ] and B = Cov[T*Φ]. Shapes (parts, features, features)."""

    C: Array
    B: Array

    @classmethod
    def of(cls, parts: list[Pairs]) -> "Moments":
        C = np.array([(F.T * weights) @ F for F, _, weights in parts])
        B = np.array([(F.T * weights) @ G for F, G, weights in parts])
        return cls(C, (B + B.transpose(0, 2, 1)) / 2)

    def directions(self, shares: Array, count: int) -> Array:
        """The top solutions of Bv = λCv, outside the directions that float32 leaves as noise."""
        basis = whitener(np.tensordot(shares, self.C, 1), _NOISE_LEVEL)
        _, vectors = np.linalg.eigh(basis.T @ np.tensordot(shares, self.B, 1) @ basis)
        return basis @ vectors[:, ::-1][:, :count]

    def quotients(self, directions: Array) -> Array:
        """vᵀBv/vᵀCv for each part and direction, shape (parts, directions)."""
        B, C = (((M @ directions) * directions).sum(axis=1) for M in (self.B, self.C))
        return B / np.maximum(C, 1e-300)
