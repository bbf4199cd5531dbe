"""How well a task fits a context: ρ(f) = ‖T*f̃‖/‖f̃‖."""

from typing import Any

import numpy as np

from contextures.core.labels import read_labels
from contextures.core.spectrum import Spectrum
from contextures.diagnostics.arrays import embedding
from contextures.diagnostics.usefulness import as_spectrum
from contextures.learning.scores import Estimate, student
from contextures.runtime.errors import InputError


def compatibility(
    contexture: Any, spectrum: Spectrum | Any, y: Any, classify: bool | None = None
) -> Estimate:
    """ρ of the labels `y` with a context, from its `contexture` on all rows, with a 95% interval.

    ρ² = Σ s_i² u_i²/Var y, with u_i = E[ỹ μ_i]. A plug-in estimate of u_i² is too large by about
    1/labels for each component, so this uses products of distinct rows only, and the interval is a
    jackknife's. Label noise, and components left out, make the estimate lower than the true ρ.
    Classes count as one-hot vectors. Rows where `y` is NaN or None have no label.
    """
    Z, labels = embedding(contexture), read_labels(y, classify)
    s, n, total = as_spectrum(spectrum).singular_values, len(labels), len(Z)
    if len(y) != total or len(s) != Z.shape[1]:
        raise InputError(
            "compatibility needs an entry of y for each row, and an s for each column."
        )
    Y = labels.targets - labels.targets.mean(axis=0)
    if n < 5 or not Y.any():
        raise InputError("compatibility needs at least 5 labels, and not all the same.")
    F = Z[labels.rows] * s
    F = F - F.mean(axis=0)
    sizes = (Y * Y).sum(axis=1)
    own = (F * F).sum(axis=1) * sizes  # each row with itself
    others = ((F @ (F.T @ Y)) * Y).sum(axis=1) - own  # each row with all others

    def squared(pairs: Any, selves: Any, variance: Any, m: int) -> Any:
        """On `total` rows, 1 pair in `total` is a row with itself."""
        return ((1 - 1 / total) * pairs / (m * (m - 1)) + selves / (m * total)) / (variance / m)

    value = squared(others.sum(), own.sum(), sizes.sum(), n)
    left_out = squared(
        others.sum() - 2 * others, own.sum() - own, sizes.sum() - sizes + 1e-300, n - 1
    )
    half = student(n - 1) * np.sqrt((n - 1) * left_out.var() * (1 - n / total))
    value, low, high = np.sqrt(np.clip([value, value - half, value + half], 0, s.max() ** 2))
    return Estimate(float(value), float(low), float(high))
