"""From a fit's correlation with one-hot classes to its error rate."""

from collections.abc import Callable

import numpy as np

from contextures.runtime.types import Array


def error_rates(scores: Array, y: Array, rng: np.random.Generator) -> Callable[[float], float]:
    """The error rate as a function of the squared correlation, from one model's held-out `scores`.

    Those are split into their class means and the rest. Scaling the rest imitates better and
    worse models that confuse the same classes.
    """
    n, count = scores.shape
    Y, shares = np.eye(count)[y], np.bincount(y, minlength=count) / n
    means, plain = Y.T @ scores / np.maximum(n * shares, 1)[:, None], np.eye(count) - shares
    rest = scores - means[y]
    # Few labels give noisy means, so those are drawn towards classes that are equally far apart.
    even = plain * max(((scores - shares) * plain[y]).sum() / (plain[y] ** 2).sum(), 0.05)
    uneven = shares @ ((means - shares - even) ** 2).sum(axis=1)
    kept = max(0.0, 1 - (count - 1) * rest.var(axis=0).sum() / n / max(uneven, 1e-12))
    means = even + kept * (means - shares - even)
    rows, blur = rng.integers(n, size=min(20_000, 1_000_000 // count)), min(1.0, 1.06 * n**-0.2)
    values, axes = np.linalg.eigh(rest.T @ rest / n + 1e-12 * np.eye(count))
    noise = rng.standard_normal((len(rows), count)) @ (axes * np.sqrt(values.clip(0))).T
    rest, truth = np.sqrt(1 - blur**2) * rest[rows] + blur * noise, plain[y[rows]]
    rest *= np.sqrt((means[y] ** 2).sum() / n / (rest**2).sum(axis=1).mean())
    correlations, rates = [0.0], [1 - shares.max()]
    for size in np.geomspace(30, 0.03, 40):
        S = means[y[rows]] + size * rest
        slope = (S * truth).sum() / (S * S).sum()
        correlations.append(slope * (S * truth).sum() / (truth * truth).sum())
        rates.append(np.mean((shares + slope * S).argmax(axis=1) != y[rows]))
    steady = np.maximum.accumulate(correlations), np.minimum.accumulate(rates)
    return lambda correlation: float(np.interp(correlation, *steady))
