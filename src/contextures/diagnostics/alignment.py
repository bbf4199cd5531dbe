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

_NEIGHBOR_ROWS = 5000  # Bounds the cost of the exact neighbour search in `compare`.


def canonical_correlations(A: Any, B: Any) -> Array:
    """Return the canonical correlations in descending order, as many as the lower rank."""
    A, B = aligned(A, B)
    cross_covariance = whitened(A).T @ whitened(B) / len(A)
    return np.minimum(np.linalg.svd(cross_covariance, compute_uv=False), 1.0)


def cca(A: Any, B: Any) -> float:
    """Compute the mean squared canonical correlation of two embeddings.

    Parameters
    ----------
    A : array-like of shape (n, d_a)
        The first embedding.
    B : array-like of shape (n, d_b)
        The second embedding, of the same rows.

    Returns
    -------
    float
        From 0 to 1. It is 1 if the span of one embedding holds that of the other.

    Examples
    --------
    >>> import numpy as np
    >>> A = np.random.default_rng(0).normal(size=(100, 3))
    >>> round(cca(A, 5 * A[:, :2] + 1), 6)
    1.0
    """
    correlations = canonical_correlations(A, B)
    return float((correlations**2).mean()) if len(correlations) else 0.0


def cka(A: Any, B: Any, unbiased: bool = True) -> float:
    """Compute the linear centred kernel alignment (CKA) of two embeddings.

    Parameters
    ----------
    A : array-like of shape (n, d_a)
        The first embedding.
    B : array-like of shape (n, d_b)
        The second embedding, of the same rows.
    unbiased : bool, default=True
        Whether to use the unbiased form, which needs four rows. The plain form rates unrelated
        data well above 0.

    Returns
    -------
    float
        The alignment. It is 1 for embeddings that differ only by a rotation and a scale.
    """
    A, B = aligned(A, B)
    A = A - A.mean(axis=0)
    B = B - B.mean(axis=0)
    n = len(A)
    if unbiased and n < 4:
        raise InputError("Unbiased CKA needs at least four rows.")

    def hsic(X: Array, Y: Array) -> float:
        total = ((X.T @ Y) ** 2).sum()
        if unbiased:
            # With the Gram diagonals zeroed, a row's sum is minus its squared norm.
            x = squared_norms(X)
            y = squared_norms(Y)
            total += x.sum() * y.sum() / ((n - 1) * (n - 2)) - n / (n - 2) * (x @ y)
        return float(total)

    scale = hsic(A, A) * hsic(B, B)
    return hsic(A, B) / float(np.sqrt(scale)) if scale > 0 else 0.0


def mutual_knn(A: Any, B: Any, k: int = 10) -> float:
    """Measure how far two embeddings agree on each row's nearest rows, by cosine.

    Parameters
    ----------
    A : array-like of shape (n, d_a)
        The first embedding.
    B : array-like of shape (n, d_b)
        The second embedding, of the same rows.
    k : int, default=10
        The number of neighbours, at most n − 1.

    Returns
    -------
    float
        The mean share of a row's `k` neighbours that both embeddings find.
    """
    A, B = aligned(A, B)
    k = check_count("k", k, 1, len(A) - 1)
    first = NearestNeighbors(n_neighbors=k).fit(normalize(A)).kneighbors_graph()
    second = NearestNeighbors(n_neighbors=k).fit(normalize(B)).kneighbors_graph()
    return float(first.multiply(second).sum() / (k * len(A)))


@dataclass(frozen=True)
class Alignment:
    """Measures of likeness, each beside what unrelated embeddings would score.

    Attributes
    ----------
    n_rows : int
        The number of rows.
    cca, cca_chance : float
        The mean squared canonical correlation, and its level by chance.
    cka : float
        Unbiased linear CKA. Its level by chance is 0.
    mutual_knn, mutual_knn_chance : float
        The share of neighbours in common, and its level by chance.
    k : int
        The number of neighbours of each row.
    mutual_knn_rows : int
        The number of rows among which neighbours were found.
    canonical_correlations : list of float
        In descending order, one for each dimension of the embedding of lower rank.
    """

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
    """Compare two embeddings by CCA, unbiased CKA and mutual kNN.

    Parameters
    ----------
    A : array-like of shape (n, d_a)
        The first embedding.
    B : array-like of shape (n, d_b)
        The second embedding, of the same rows.
    k : int, default=10
        The number of neighbours for mutual kNN.
    random_state : int, default=0
        Seeds the choice of the rows, at most 5,000, among which neighbours are found.

    Returns
    -------
    Alignment
        `cca`, `cka` and `mutual_knn`, with `cca_chance` and `mutual_knn_chance`.

    Examples
    --------
    >>> import numpy as np
    >>> A = np.random.default_rng(0).normal(size=(101, 3))
    >>> found = compare(A, -2 * A)
    >>> round(found.cka, 6), found.mutual_knn, found.mutual_knn_chance
    (1.0, 1.0, 0.1)
    """
    A, B = aligned(A, B)
    n = len(A)
    correlations = canonical_correlations(A, B)
    if not len(correlations):
        raise InputError("An embedding has the same values in every row, so nothing can align.")
    subset = np.sort(np.random.default_rng(random_state).permutation(n)[:_NEIGHBOR_ROWS])
    higher_rank = max(whitened(Z[subset]).shape[1] for Z in (A, B))
    return Alignment(
        n_rows=n,
        cca=float((correlations**2).mean()),
        cca_chance=min(1.0, higher_rank / (n - 1)),
        cka=cka(A, B),
        mutual_knn=mutual_knn(A[subset], B[subset], k),
        mutual_knn_chance=k / (len(subset) - 1),
        k=k,
        mutual_knn_rows=len(subset),
        canonical_correlations=correlations.tolist(),
    )
