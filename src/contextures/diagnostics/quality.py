"""Published measures of an embedding's quality."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg
from scipy.optimize import minimize_scalar

from contextures.core.labels import read_labels
from contextures.diagnostics.arrays import embedding
from contextures.runtime.checks import check_positive
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array


def effective_rank(values: Array) -> float:
    shares = values / max(values.sum(), 1e-300) + 1e-7
    return float(np.exp(-(shares * np.log(shares)).sum()))


def rankme(Z: Any) -> float:
    """The effective rank of the uncentred embedding's singular values.

    A whitened embedding, such as a contexture, scores its width whatever it encodes.
    """
    return effective_rank(np.linalg.svd(embedding(Z), compute_uv=False))


@dataclass(frozen=True)
class PowerLaw:
    """Eigenvalues fall as rank^(−alpha) over `ranks`, a fit that explains `r2` of their logs."""

    alpha: float
    r2: float
    ranks: tuple[int, int]


def alpha_req(Z: Any) -> PowerLaw:
    """α-ReQ: fitted on ranks 11 to 100 with weights 1/rank, or on all ranks if under 30."""
    Z = embedding(Z)
    values = np.linalg.svd(Z - Z.mean(axis=0), compute_uv=False) ** 2
    last = min(100, int((values > 1e-12 * values[0]).sum()))
    if last < 3:
        raise InputError(f"α-ReQ needs an embedding of rank 3 or more, and this has rank {last}.")
    ranks = np.arange(11 if last >= 30 else 1, last + 1)
    x, y, weights = np.log(ranks), np.log(values[ranks - 1]), 1 / ranks
    slope, level = np.polyfit(x, y, 1, w=np.sqrt(weights))
    spread = weights @ (y - np.average(y, weights=weights)) ** 2
    r2 = 1 - weights @ (y - slope * x - level) ** 2 / spread if spread > 1e-20 else 1.0
    return PowerLaw(float(-slope), float(r2), (int(ranks[0]), last))


def lidar(views: Any, delta: float = 1e-4) -> float:
    """The effective rank of between-item against within-item covariance.

    `views` has the shape (items, views of each, d).
    """
    views = np.asarray(views, dtype=np.float64)
    if views.ndim != 3 or views.shape[1] < 2 or len(views) <= views.shape[2]:
        raise InputError(
            f"LiDAR takes the shape (items, views, d), with 2 or more views and more items than "
            f"dimensions, not {views.shape}."
        )
    (n, q, d), means = views.shape, views.mean(axis=1)
    within = embedding((views - means[:, None]).reshape(-1, d))
    within = within.T @ within / (n * (q - 1)) + check_positive("delta", delta) * np.eye(d)
    values = scipy.linalg.eigh(np.atleast_2d(np.cov(means.T)), within, eigvals_only=True)
    return effective_rank(np.maximum(values, 0))


def logme(Z: Any, y: Any, classify: bool | None = None) -> float:
    """The best log evidence for each label of a Bayesian linear model, averaged over the outputs.

    It stays right with fewer labels than dimensions. Rows where `y` is NaN or None are skipped.
    """
    Z, labels = embedding(Z), read_labels(y, classify)
    if len(y) != len(Z):
        raise InputError(f"y has {len(y):,} entries, but the embedding has {len(Z):,} rows.")
    U, sigma, _ = np.linalg.svd(Z[labels.rows], full_matrices=False)
    n, squares = len(labels), (sigma / max(sigma[0], 1e-300)) ** 2

    def best(target: Array) -> float:
        inside = (U.T @ target) ** 2
        outside = max(target @ target - inside.sum(), 0) if n > len(sigma) else 0

        def loss(log_ratio: float) -> float:
            """−L/n at β/α = exp(log_ratio), with β at its closed-form optimum."""
            spread = 1 + np.exp(log_ratio) * squares
            noise = max(((inside / spread).sum() + outside) / n, 1e-300)
            return float(np.log(2 * np.pi * np.e * noise) + np.log(spread).sum() / n) / 2

        start = min(np.arange(-20.0, 31.0), key=loss)
        return -float(minimize_scalar(loss, bounds=(start - 1, start + 1)).fun)

    return float(np.mean([best(target) for target in labels.targets.T]))
