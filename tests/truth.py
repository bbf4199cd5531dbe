"""The theory's formulas, written directly, to test against."""

import itertools

import numpy as np
from scipy.spatial.distance import cdist


def svd_of_joint(J):
    """(s, μ, ν) of a joint table, without the constant."""
    J = J[:, J.sum(axis=0) > 0] / J.sum()
    p, q = J.sum(axis=1), J.sum(axis=0)
    U, s, Vt = np.linalg.svd((J - np.outer(p, q)) / np.sqrt(np.outer(p, q)), full_matrices=False)
    return s, U / np.sqrt(p)[:, None], Vt.T / np.sqrt(q)[:, None]


def dual_operator(P):
    """TT* without the constant, for conditionals P under uniform rows."""
    return P / P.sum(axis=0) @ P.T - 1 / len(P)


def rbf_conditionals(queries, X, gamma):
    W = np.exp(-gamma * cdist(queries, X, "sqeuclidean"))
    return W / W.sum(axis=1, keepdims=True)


def neighbor_conditionals(queries, X, k):
    distinct, inverse = np.unique(X, axis=0, return_inverse=True)
    P = []
    for distances in cdist(queries, distinct, "sqeuclidean").round(10):
        edge = np.sort(distances)[k - 1]
        closer, tied = distances < edge, distances == edge
        mass = (closer + tied * (k - closer.sum()) / tied.sum())[inverse.ravel()]
        P.append(mass / mass.sum())
    return np.array(P)


def centred_kernel(K):
    H = np.eye(len(K)) - 1 / len(K)
    return H @ K @ H / np.linalg.eigvalsh(H @ K @ H)[-1]


def top(M, d):
    """The top singular values and functions of a dual operator."""
    values, vectors = np.linalg.eigh(M)
    return np.sqrt(np.maximum(values[::-1][:d], 0)), vectors[:, ::-1][:, :d] * np.sqrt(len(M))


def overlap(A, B):
    """The smallest canonical correlation between two spans."""
    A, B = (np.linalg.qr(Z - Z.mean(axis=0))[0] for Z in (A, B))
    return np.linalg.svd(A.T @ B, compute_uv=False).min()


def hypercube(D):
    return np.array(list(itertools.product([-1.0, 1.0], repeat=D)))


def masking_table(D, alpha):
    """The joint law when each coordinate of the hypercube is hidden with probability alpha."""
    J = np.ones((1, 1))
    for _ in range(D):
        J = np.kron(J, [[1 - alpha, 0, alpha], [0, 1 - alpha, alpha]])
    return J / J.sum()


def blobs(rng, count, size, gap=50.0, width=3):
    centres = gap * rng.standard_normal((count, width))
    which = np.repeat(np.arange(count), size)
    return centres[which] + rng.standard_normal((count * size, width)), which
