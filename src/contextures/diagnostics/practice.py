"""The practice error: how well an embedding serves made-up tasks. It needs no labels."""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from contextures.diagnostics.arrays import embedding
from contextures.prepare.preparation import fit_preparation
from contextures.runtime.types import Array, Matrix, dense

_TASKS = 24  # of each kind
_LABELS, _NOISE = 300, 0.5
_MOST_ROWS, _MOST_FEATURES = 2000, 2000


def _standard(A: Array) -> Array:
    return (A - A.mean(axis=0)) / np.where(np.ptp(A, axis=0) > 0, A.std(axis=0), np.inf)


def practice_tasks(rows: Matrix, sources: Array, rng: np.random.Generator) -> Array:
    """Standardised targets of five kinds, shape (n, 120), like those that real labels pose.

    Smooth ones favour weak contexts, and thresholds strong ones. Some read all columns, and some
    only a few, by rank so that outliers do not decide.
    """
    used = np.sort(rng.permutation(rows.shape[1])[:_MOST_FEATURES])
    X = dense(rows[:, used]).astype(np.float64)
    source = np.unique(sources[used], return_inverse=True)[1]
    ranks, columns = _standard(rankdata(X, axis=0)) * X.std(axis=0), source.max() + 1

    def along(A: Array, count: int) -> Array:
        """Random directions, each within `count` source columns."""
        chosen = rng.random((columns, _TASKS)).argsort(axis=0) < count
        return _standard(A @ (rng.standard_normal((len(source), _TASKS)) * chosen[source]))

    def phases() -> Array:
        return rng.uniform(0, 2 * np.pi, _TASKS)

    upper = along(X, columns)
    tails = np.quantile(upper, rng.uniform(0.6, 0.93, _TASKS), axis=0).diagonal()
    kinds = [
        along(ranks, 3),
        np.cos(along(X, columns) + phases()),
        np.cos(1.5 * along(ranks, 3) + phases()),
        along(ranks, 2) > rng.normal(0, 0.3, _TASKS),
        upper >= tails,
    ]
    return _standard(np.hstack(kinds, dtype=np.float64))


def tasks_error(Z: Array, tasks: Array) -> float:
    """The mean over tasks of ridge's test error, each at its best dimension and penalty.

    The first rows serve as labels. Label noise adds its expected cost in closed form.
    """
    n = min(_LABELS, len(Z) // 2)
    tasks = tasks - tasks[:n].mean(axis=0)
    Z, best = Z - Z[:n].mean(axis=0), (tasks[n:] ** 2).mean(axis=0)
    guess = best.mean()
    for d in sorted({min(2**j, Z.shape[1]) for j in range(1, 9)} - {0}):
        known, unseen = Z[:n, :d], Z[n:, :d]
        values, axes = np.linalg.eigh(known.T @ known)
        overlap, unseen = axes.T @ (known.T @ tasks[:n]), unseen @ axes
        for penalty in n * np.array([0.003, 0.03, 0.2, 1]):
            misses = unseen @ (overlap / (values + penalty)[:, None]) - tasks[n:]
            noise = (unseen**2).mean(axis=0) @ (values / (values + penalty) ** 2)
            best = np.minimum(best, (misses**2).mean(axis=0) + _NOISE * noise)
    return float(best.mean() / guess) if guess > 0 else 1.0


def practice_error(Z: Any, X: Any, random_state: int = 0) -> float:
    """The error of a 300-label probe of the embedding `Z` on made-up functions of the rows `X`.

    It is a share of the error of guessing the mean, so lower is better. The columns of `Z` should
    be in descending order of importance. `X` is prepared as `ContextEncoder` would prepare it.
    """
    Z, (preparation, X) = embedding(Z), fit_preparation(X, None)
    sample = preparation.sample(X, random_state)
    sample.merger("The embedding", len(Z))
    some = sample.rng("practice").permutation(len(Z))[:_MOST_ROWS]
    tasks = practice_tasks(sample.rows[sample.inverse[some]], sample.sources, sample.rng("tasks"))
    return tasks_error(_standard(Z[some]), tasks)
