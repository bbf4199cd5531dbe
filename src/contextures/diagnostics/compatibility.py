"""How well a task fits a context: ρ(f) = ‖T*f̃‖/‖f̃‖."""

from typing import Any

import numpy as np

from contextures.core.labels import labels_for
from contextures.core.spectrum import Spectrum
from contextures.data.in_memory import row_by_row
from contextures.diagnostics.arrays import TINY, embedding
from contextures.diagnostics.usefulness import as_spectrum
from contextures.learning.scores import student
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array
from contextures.targets.metrics import Estimate
from contextures.targets.reading import task_of

_LEAST_LABELS = 5


@row_by_row("contexture", "y")
def compatibility(
    contexture: Any, spectrum: Spectrum | Any, y: Any, classify: bool | None = None
) -> Estimate:
    """Estimate the compatibility ρ of some labels with a context.

    ρ² = Σ s_i² u_i²/Var y, with u_i = E[ỹ μ_i]. A plug-in estimate of u_i² is too large by about
    1/labels for each component, so this uses products of distinct rows only. Label noise, and
    components left out, make the estimate lower than the true ρ.

    Parameters
    ----------
    contexture : array-like of shape (n, d)
        The context's singular functions on all rows, labelled or not.
    spectrum : Spectrum or array-like of shape (d,)
        Their singular values.
    y : array-like of shape (n,)
        At least 5 labels. NaN or None marks a row without one.
    classify : bool, optional
        Whether the labels are classes, which count as one-hot vectors. By default it is inferred.

    Returns
    -------
    Estimate
        ρ as `value`, with a jackknife's 95% interval from `low` to `high`.
    """
    task = None if classify is None else task_of(classify)
    return compatibility_of(embedding(contexture), spectrum, y, task)


def compatibility_of(Z: Array, spectrum: Spectrum | Any, y: Any, task: str | None) -> Estimate:
    labels = labels_for(y, task)
    s = as_spectrum(spectrum).singular_values
    n_labels = len(labels)
    n_rows = len(Z)
    if len(y) != n_rows or len(s) != Z.shape[1]:
        raise InputError(
            "compatibility needs an entry of y for each row, and an s for each column."
        )
    Y = labels.targets - labels.targets.mean(axis=0)
    if n_labels < _LEAST_LABELS or not Y.any():
        raise InputError(
            f"compatibility needs at least {_LEAST_LABELS} labels, and not all the same."
        )
    F = Z[labels.rows] * s
    F = F - F.mean(axis=0)
    squares = (Y * Y).sum(axis=1)
    with_itself = (F * F).sum(axis=1) * squares
    with_others = ((F @ (F.T @ Y)) * Y).sum(axis=1) - with_itself

    def rho_squared(pairs: Any, selves: Any, sum_of_squares: Any, m: int) -> Any:
        """Estimate ρ² from sums over m labels. One pair in `n_rows` is a row with itself."""
        mean_product = (1 - 1 / n_rows) * pairs / (m * (m - 1)) + selves / (m * n_rows)
        return mean_product / (sum_of_squares / m)

    value = rho_squared(with_others.sum(), with_itself.sum(), squares.sum(), n_labels)
    left_out = rho_squared(
        with_others.sum() - 2 * with_others,
        with_itself.sum() - with_itself,
        squares.sum() - squares + TINY,
        n_labels - 1,
    )
    variance = (n_labels - 1) * left_out.var() * (1 - n_labels / n_rows)
    margin = student(n_labels - 1) * np.sqrt(variance)
    value, low, high = np.sqrt(np.clip([value, value - margin, value + margin], 0, s.max() ** 2))
    return Estimate(float(value), float(low), float(high))
