"""The practice error: how well an embedding serves made-up tasks. It needs no labels."""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from contextures.data.in_memory import row_by_row
from contextures.data.kinds import as_input
from contextures.diagnostics.arrays import embedding, standardised
from contextures.runtime.types import Array, Matrix, dense

# The made-up tasks.
_TASKS_OF_EACH_KIND = 24
_WAVE_FREQUENCY = 1.5  # Of the waves along a few columns, in radians for each standard deviation.
_THRESHOLD_SPREAD = 0.3  # Thresholds near the mean give classes of similar size.
_TAIL_QUANTILES = (0.6, 0.93)  # Thresholds here give a smaller class of 7% to 40% of the rows.

# The probe that is tried on them.
_LABELS = 300
_NOISE = 0.5  # The variance of the label noise, where a task's own is 1.
_DIMENSIONS = (2, 4, 8, 16, 32, 64, 128, 256)
_PENALTIES = np.array([0.003, 0.03, 0.2, 1])  # For each label.

# These bound the cost on a large table.
_MOST_ROWS = 2000
_MOST_FEATURES = 2000


def practice_tasks(rows: Matrix, sources: Array, rng: np.random.Generator) -> Array:
    """Make up standardised targets of five kinds, of shape (n, 120), like those of real labels.

    Smooth targets favour weak contexts, and thresholds favour strong ones. Some read all columns.
    Others read only a few, and by rank, so that outliers do not decide. `sources` gives the column
    of the table that each feature of `rows` came from.
    """
    count = _TASKS_OF_EACH_KIND
    used = np.sort(rng.permutation(rows.shape[1])[:_MOST_FEATURES])
    X = dense(rows[:, used]).astype(np.float64)
    source = np.unique(sources[used], return_inverse=True)[1]
    all_columns = source.max() + 1
    ranks = standardised(rankdata(X, axis=0)) * X.std(axis=0)

    def projections(A: Array, n_columns: int) -> Array:
        """Project `A` on random directions, each within `n_columns` source columns."""
        chosen = rng.random((all_columns, count)).argsort(axis=0) < n_columns
        return standardised(A @ (rng.standard_normal((len(source), count)) * chosen[source]))

    def phases() -> Array:
        return rng.uniform(0, 2 * np.pi, count)

    scores = projections(X, all_columns)
    cutoffs = np.quantile(scores, rng.uniform(*_TAIL_QUANTILES, count), axis=0).diagonal()
    tails = scores >= cutoffs
    linear = projections(ranks, 3)
    broad_waves = np.cos(projections(X, all_columns) + phases())
    narrow_waves = np.cos(_WAVE_FREQUENCY * projections(ranks, 3) + phases())
    thresholds = projections(ranks, 2) > rng.normal(0, _THRESHOLD_SPREAD, count)
    kinds = [linear, broad_waves, narrow_waves, thresholds, tails]
    return standardised(np.hstack(kinds, dtype=np.float64))


def tasks_error(Z: Array, tasks: Array) -> float:
    """Return ridge's mean test error on the tasks, as a share of that of guessing the mean.

    Each task takes its best dimension and penalty. The first rows serve as labels, and label noise
    adds its expected cost in closed form.
    """
    n = min(_LABELS, len(Z) // 2)
    tasks = tasks - tasks[:n].mean(axis=0)
    Z = Z - Z[:n].mean(axis=0)
    best = (tasks[n:] ** 2).mean(axis=0)
    guessing_error = best.mean()
    for d in sorted({min(size, Z.shape[1]) for size in _DIMENSIONS} - {0}):
        train = Z[:n, :d]
        values, axes = np.linalg.eigh(train.T @ train)
        overlap = axes.T @ (train.T @ tasks[:n])
        test = Z[n:, :d] @ axes
        for penalty in n * _PENALTIES:
            misses = test @ (overlap / (values + penalty)[:, None]) - tasks[n:]
            noise_gain = (test**2).mean(axis=0) @ (values / (values + penalty) ** 2)
            best = np.minimum(best, (misses**2).mean(axis=0) + _NOISE * noise_gain)
    return float(best.mean() / guessing_error) if guessing_error > 0 else 1.0


@row_by_row("X", "Z")
def practice_error(Z: Any, X: Any, random_state: int = 0) -> float:
    """Measure the error of a 300-label probe of an embedding, on made-up functions of its rows.

    Parameters
    ----------
    Z : array-like of shape (n, d)
        The embedding. Its columns should be in descending order of importance.
    X : array-like or DataFrame of shape (n, columns)
        The rows. They are prepared as `ContextEncoder` would prepare them.
    random_state : int, default=0
        Seeds the tasks, and the choice of at most 2,000 rows.

    Returns
    -------
    float
        The error as a share of that of guessing the mean, so lower is better.
    """
    Z = embedding(Z)
    data = as_input(X).for_labels()
    sample = data.sample(data.preparation(None), random_state)
    sample.merger("The embedding", len(Z))  # Raises unless Z has a row for each row of X.
    subset = sample.rng("practice").permutation(len(Z))[:_MOST_ROWS]
    rows = sample.rows[sample.inverse[subset]]
    tasks = practice_tasks(rows, sample.sources, sample.rng("tasks"))
    return tasks_error(standardised(Z[subset]), tasks)
