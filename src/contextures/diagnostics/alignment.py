"""How alike two embeddings of the same rows are."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from contextures.diagnostics.arrays import aligned, whitened
from contextures.runtime.checks import check_count
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array, squared_norms

_NEIGHBOR_ROWS = 5000


def canonical_correlations(A: Any, B: Any) -> Array:
    """In descending order, one for each dimension of the embedding of lower rank."""
    A, B = (whitened(Z) for Z in aligned(A, B))
    return np.minimum(np.linalg.svd(A.T @ B / len(A), compute_uv=False), 1.0)


def cca(A: Any, B: Any) -> float:
    """The mean squared canonical correlation: 1 if one span holds the other."""
    correlations = canonical_correlations(A, B)
    return float((correlations**2).mean()) if len(correlations) else 0.0


def cka(A: Any, B: Any, unbiased: bool = True) -> float:
    """Linear centred kernel alignment. The plain form rates unrelated data well above 0."""
    A, B = (Z - Z.mean(axis=0) for Z in aligned(A, B))
    n = len(A)
    if unbiased and n < 4:
        raise InputError("Unbiased CKA needs at least four rows.")

    def hsic(X: Array, Y: Array) -> float:
        total = ((X.T @ Y) ** 2).sum()
        if unbiased:  # with the Gram diagonals zeroed, a row's sum is minus its squared norm
            x, y = squared_norms(X), squared_norms(Y)
            total += x.sum() * y.sum() / ((n - 1) * (n - 2)) - n / (n - 2) * (x @ y)
        return float(total)

    scale = hsic(A, A) * hsic(B, B)
    return hsic(A, B) / float(np.sqrt(scale)) if scale > 0 else 0.0


def mutual_knn(A: Any, B: Any, k: int = 10) -> float:
    """The mean share of a row's k nearest rows, by cosine, that both embeddings agree on."""
    A, B = aligned(A, B)
    k = check_count("k", k, 1, len(A) - 1)
    first, second = (
        NearestNeighbors(n_neighbors=k).fit(normalize(Z)).kneighbors_graph() for Z in (A, B)
    )
    return float(first.multiply(second).sum() / (k * len(A)))


@dataclass(frozen=True)
class Alignment:
    """Each measure, beside what unrelated embeddings would score. Unbiased CKA's chance is 0."""

    n_rows: int
    cca: float
    cca_chance: float
    cka: float
    mutual_knn: float
    mutual_knn_chance: float
    k: int
    mutual_knn_rows: int
    canonical_correlations: list[float]


def compare(A: Any, B: Any, k: int = 10, random_state: int = 0) -> Alignment:
    """CCA, unbiased CKA and mutual kNN. Neighbours are found among at most 5,000 rows."""
    A, B = aligned(A, B)
    n, correlations = len(A), canonical_correlations(A, B)
    if not len(correlations):
        raise InputError("An embedding has the same values in every row, so nothing can align.")
    some = np.sort(np.random.default_rng(random_state).permutation(n)[:_NEIGHBOR_ROWS])
    return Alignment(
        n_rows=n,
        cca=float((correlations**2).mean()),
        cca_chance=min(1.0, max(whitened(Z[some]).shape[1] for Z in (A, B)) / (n - 1)),
        cka=cka(A, B),
        mutual_knn=mutual_knn(A[some], B[some], k),
        mutual_knn_chance=k / (len(some) - 1),
        k=k,
        mutual_knn_rows=len(some),
        canonical_correlations=correlations.tolist(),
    )
