"""The exact contextures of many RBF and neighbour contexts at once, in plain NumPy.

This shares no code with the library, so each is a check of the other. All strengths of a family
share one block of distances for each mask.
"""

import numpy as np
import scipy.linalg

CELLS_IN_CACHE = 200_000  # distances that are worked on at once
LEAST_LOGIT = -60  # smaller ones would give denormal numbers, which are slow
LEAST_SQUARE = {np.float32: 1e-5, np.float64: 1e-11}  # a smaller s² is lost in rounding


def distance_blocks(X, anchors, masks):
    """Yield a slice of rows, and their squared distances beyond the least: (row, mask, anchor)."""
    X, anchors, masks = (each.astype(np.float32) for each in (X, anchors, masks))
    norms = masks @ (anchors**2).T
    doubled = np.ascontiguousarray(2 * anchors.T)
    step = max(1, CELLS_IN_CACHE // norms.size)
    for start in range(0, len(X), step):
        rows = slice(start, start + step)
        masked = (X[rows, None] * masks).reshape(-1, X.shape[1])
        distances = norms - (masked @ doubled).reshape(-1, *norms.shape)
        yield rows, distances - distances.min(axis=2, keepdims=True)


def rbf_conditionals(X, anchors, gammas, masks, shares):
    """P(anchor | row), averaged over `masks` with their `shares`: (gamma, row, anchor)."""
    P = np.empty((len(gammas), len(X), len(anchors)), np.float32)
    ones = np.ones(len(anchors), np.float32)
    for rows, distances in distance_blocks(X, anchors, masks):
        kernel = np.empty_like(distances)
        farthest = distances.max()
        for level, gamma in enumerate(gammas):
            np.multiply(distances, np.float32(-gamma), out=kernel)
            if -gamma * farthest < LEAST_LOGIT:
                np.maximum(kernel, LEAST_LOGIT, out=kernel)
            np.exp(kernel, out=kernel)
            weights = shares.astype(np.float32) / (kernel @ ones)
            P[level, rows] = (weights[:, None] @ kernel)[:, 0]
    return P


def neighbor_conditionals(X, anchors, sizes, masks, shares):
    """The same for the nearest anchors, at each of the rising `sizes`. Ties fall as they sort."""
    n_anchors, n_levels = len(anchors), len(sizes)
    P = np.empty((n_levels, len(X), n_anchors), np.float32)
    first_level_of_rank = np.searchsorted(sizes, np.arange(sizes[-1]), side="right")
    weights = np.repeat(shares, sizes[-1])
    for rows, distances in distance_blocks(X, anchors, masks):
        nearest = distances.argsort(axis=2)[:, :, : sizes[-1]]
        for row, cells in enumerate(first_level_of_rank * n_anchors + nearest, rows.start):
            entering = np.bincount(cells.ravel(), weights, n_levels * n_anchors)
            P[:, row] = entering.reshape(n_levels, n_anchors)
    for level in range(1, n_levels):
        P[level] += P[level - 1]
    P /= np.array(sizes, np.float32)[:, None, None]
    return P


def contexture(P, count, dtype):
    """Return the top singular values, and their functions on all rows, at unit variance.

    The first rows of the conditionals `P` are the anchors themselves, which it learns from.
    """
    n = P.shape[1]
    P = P.astype(dtype)
    P /= P.sum(axis=1, keepdims=True)
    marginal = P[:n].mean(axis=0)
    centred = (P - marginal) / np.sqrt(n * marginal)
    own, new = centred[:n], centred[n:]
    squares, vectors = scipy.linalg.eigh(own @ own.T, driver="evd", check_finite=False)
    rank = min(count, np.count_nonzero(squares > LEAST_SQUARE[dtype]))
    squares = squares[::-1][:rank]
    functions = vectors[:, ::-1][:, :rank] * dtype(np.sqrt(n))
    extended = new @ (own.T @ functions) / squares
    return np.sqrt(np.minimum(squares, 1), dtype=float), np.vstack([functions, extended])
