"""From a fit's correlation with one-hot classes to its error rate."""

from collections.abc import Callable

import numpy as np

from contextures.runtime.types import Array

_LEAST_SEPARATION = 0.05  # Keeps the classes apart even if the model has learned nothing.
_JITTER = 1e-12  # Keeps a variance above zero.
_SILVERMAN = 1.06  # The factor in Silverman's rule for the width of a smoothing kernel.
_RESIDUAL_SCALES = np.geomspace(30, 0.03, 40)  # From a useless model to a nearly perfect one.

# These bound the cost of the simulation.
_MOST_DRAWS = 20_000
_MOST_SCORES = 1_000_000


def error_rates(scores: Array, y: Array, rng: np.random.Generator) -> Callable[[float], float]:
    """Return the error rate as a function of a fit's squared correlation with the classes `y`.

    One model's held-out `scores`, of shape (n, classes), are split into their class means and
    residuals. Scaling the residuals imitates better and worse models that confuse the same classes.
    """
    n, n_classes = scores.shape
    one_hot = np.eye(n_classes)[y]
    shares = np.bincount(y, minlength=n_classes) / n
    means = one_hot.T @ scores / np.maximum(n * shares, 1)[:, None]
    targets = np.eye(n_classes) - shares  # A centred one-hot vector for each class.
    residuals = scores - means[y]

    # Few labels give noisy means, so those are drawn towards classes that are equally far apart.
    separation = ((scores - shares) * targets[y]).sum() / (targets[y] ** 2).sum()
    even = targets * max(separation, _LEAST_SEPARATION)
    unevenness = shares @ ((means - shares - even) ** 2).sum(axis=1)
    unevenness_by_chance = (n_classes - 1) * residuals.var(axis=0).sum() / n
    kept = max(0.0, 1 - unevenness_by_chance / max(unevenness, _JITTER))
    means = even + kept * (means - shares - even)

    rows = rng.integers(n, size=min(_MOST_DRAWS, _MOST_SCORES // n_classes))
    drawn = _blurred(residuals, rows, rng)
    drawn *= np.sqrt((means[y] ** 2).sum() / n / (drawn**2).sum(axis=1).mean())
    truth = targets[y[rows]]

    # The curve starts from guessing the commonest class.
    correlations = [0.0]
    rates = [1 - shares.max()]
    for scale in _RESIDUAL_SCALES:
        simulated = means[y[rows]] + scale * drawn
        agreement = (simulated * truth).sum()
        slope = agreement / (simulated * simulated).sum()
        correlations.append(slope * agreement / (truth * truth).sum())
        rates.append(np.mean((shares + slope * simulated).argmax(axis=1) != y[rows]))
    rising = np.maximum.accumulate(correlations)
    falling = np.minimum.accumulate(rates)
    return lambda correlation: float(np.interp(correlation, rising, falling))


def _blurred(residuals: Array, rows: Array, rng: np.random.Generator) -> Array:
    """Return the `rows` of the residuals, mixed with Gaussian noise of the same covariance."""
    n, n_classes = residuals.shape
    blur = min(1.0, _SILVERMAN * n**-0.2)
    values, axes = np.linalg.eigh(residuals.T @ residuals / n + _JITTER * np.eye(n_classes))
    noise = rng.standard_normal((len(rows), n_classes)) @ (axes * np.sqrt(values.clip(0))).T
    return np.sqrt(1 - blur**2) * residuals[rows] + blur * noise
