"""Published measures of an embedding's quality."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg
from scipy.optimize import minimize_scalar

from contextures.core.labels import read_labels
from contextures.data.in_memory import row_by_row
from contextures.diagnostics.arrays import TINY, embedding
from contextures.runtime.checks import check_positive
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array

_LEAST_SHARE = 1e-7  # Added to each share, so that a zero has a logarithm.

# α-ReQ is fitted on these ranks, or from rank 1 if the embedding has too few.
_FIRST_RANK = 11
_LAST_RANK = 100
_ENOUGH_RANKS = 30
_RANK_TOLERANCE = 1e-12  # An eigenvalue below this share of the largest counts as zero.
_FLAT = 1e-20  # With less spread than this, the spectrum is flat and the fit is perfect.

_LOG_RATIOS = np.arange(-20.0, 31.0)  # LogME's coarse search, whose best point is then refined.


def effective_rank(values: Array) -> float:
    """Return the exponential of the entropy of the values' shares of their sum."""
    shares = values / max(values.sum(), TINY) + _LEAST_SHARE
    return float(np.exp(-(shares * np.log(shares)).sum()))


def rankme(Z: Any) -> float:
    """Compute RankMe, the effective rank of an embedding's singular values.

    A whitened embedding, such as a contexture, scores its width whatever it encodes.

    Parameters
    ----------
    Z : array-like of shape (n, d)
        The embedding. It is not centred first.

    Returns
    -------
    float
        The effective rank.
    """
    return effective_rank(np.linalg.svd(embedding(Z), compute_uv=False))


@dataclass(frozen=True)
class PowerLaw:
    """A fit of eigenvalues that fall as rank^(−alpha).

    Attributes
    ----------
    alpha : float
        The exponent.
    r2 : float
        The share of the variance of the eigenvalues' logarithms that the fit explains.
    ranks : tuple of (int, int)
        The first and last ranks that were fitted.
    """

    alpha: float
    r2: float
    ranks: tuple[int, int]


def alpha_req(Z: Any) -> PowerLaw:
    """Compute α-ReQ, the exponent at which the eigenvalues of an embedding's covariance fall.

    It is fitted with weights 1/rank on ranks 11 to 100, or on all ranks if there are under 30.

    Parameters
    ----------
    Z : array-like of shape (n, d)
        The embedding, of rank 3 or more.

    Returns
    -------
    PowerLaw
        The exponent `alpha`, the fit's `r2`, and the `ranks` that were fitted.
    """
    Z = embedding(Z)
    values = np.linalg.svd(Z - Z.mean(axis=0), compute_uv=False) ** 2
    last = min(_LAST_RANK, int((values > _RANK_TOLERANCE * values[0]).sum()))
    if last < 3:
        raise InputError(f"α-ReQ needs an embedding of rank 3 or more, and this has rank {last}.")
    first = _FIRST_RANK if last >= _ENOUGH_RANKS else 1
    ranks = np.arange(first, last + 1)
    x = np.log(ranks)
    y = np.log(values[ranks - 1])
    weights = 1 / ranks
    slope, intercept = np.polyfit(x, y, 1, w=np.sqrt(weights))
    total = weights @ (y - np.average(y, weights=weights)) ** 2
    residual = weights @ (y - slope * x - intercept) ** 2
    r2 = 1 - residual / total if total > _FLAT else 1.0
    return PowerLaw(float(-slope), float(r2), (first, last))


def lidar(views: Any, delta: float = 1e-4) -> float:
    """Compute LiDAR, the effective rank of between-item against within-item covariance.

    Parameters
    ----------
    views : array-like of shape (items, views, d)
        The embeddings of two or more views of each item. There must be more than d items.
    delta : float, default=1e-4
        Added to the diagonal of the within-item covariance. It must be positive.

    Returns
    -------
    float
        The effective rank.
    """
    views = np.asarray(views, dtype=np.float64)
    if views.ndim != 3 or views.shape[1] < 2 or len(views) <= views.shape[2]:
        raise InputError(
            f"LiDAR takes the shape (items, views, d), with 2 or more views and more items than "
            f"dimensions, not {views.shape}."
        )
    n_items, n_views, d = views.shape
    means = views.mean(axis=1)
    deviations = embedding((views - means[:, None]).reshape(-1, d))
    within = deviations.T @ deviations / (n_items * (n_views - 1))
    within = within + check_positive("delta", delta) * np.eye(d)
    between = np.atleast_2d(np.cov(means.T))
    values = scipy.linalg.eigh(between, within, eigvals_only=True)
    return effective_rank(np.maximum(values, 0))


@row_by_row("Z", "y")
def logme(Z: Any, y: Any, classify: bool | None = None) -> float:
    """Compute LogME, the best log evidence of a Bayesian linear model of the labels.

    It stays right with fewer labels than dimensions.

    Parameters
    ----------
    Z : array-like of shape (n, d)
        The embedding.
    y : array-like of shape (n,)
        The labels. Rows where it is NaN or None are skipped.
    classify : bool, optional
        Whether the labels are classes, each of which is an output. By default it is inferred.

    Returns
    -------
    float
        The log evidence for each label, averaged over the outputs. Higher is better.
    """
    Z = embedding(Z)
    labels = read_labels(y, classify)
    if len(y) != len(Z):
        raise InputError(f"y has {len(y):,} entries, but the embedding has {len(Z):,} rows.")
    U, sigma, _ = np.linalg.svd(Z[labels.rows], full_matrices=False)
    n = len(labels)
    squares = (sigma / max(sigma[0], TINY)) ** 2

    def best_evidence(target: Array) -> float:
        inside = (U.T @ target) ** 2
        outside = max(target @ target - inside.sum(), 0) if n > len(sigma) else 0

        def loss(log_ratio: float) -> float:
            """Return −L/n at β/α = exp(log_ratio), with β at its closed-form optimum."""
            spread = 1 + np.exp(log_ratio) * squares
            noise = max(((inside / spread).sum() + outside) / n, TINY)
            return float(np.log(2 * np.pi * np.e * noise) + np.log(spread).sum() / n) / 2

        start = min(_LOG_RATIOS, key=loss)
        return -float(minimize_scalar(loss, bounds=(start - 1, start + 1)).fun)

    return float(np.mean([best_evidence(target) for target in labels.targets.T]))
