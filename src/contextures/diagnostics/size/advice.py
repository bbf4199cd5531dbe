"""The recommended dimension for real embeddings, with a forecast for more data."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from contextures.core.labels import Labels, read_labels
from contextures.diagnostics.arrays import large_embedding
from contextures.diagnostics.size.components import Components
from contextures.diagnostics.size.rates import error_rates
from contextures.diagnostics.size.signal import Signal, expected_fit, gram_eigenpairs
from contextures.learning.ridge import Tuned, tune_eigenpairs
from contextures.learning.scores import METRICS, Estimate, PairedScores
from contextures.runtime.errors import InputError
from contextures.runtime.notices import Code, notify
from contextures.runtime.progress import stage
from contextures.runtime.resources import parallel, using
from contextures.runtime.types import Array

LEAST_LABELS, MOST_LABELS = 12, 5000
_AS_GOOD = 1.05


@dataclass(frozen=True)
class Point:
    dimension: int
    predicted: float
    cross_validated: float


@dataclass(frozen=True)
class Forecast:
    """The error at the best `dimension`, with so many labels and rows."""

    labels: int
    rows: int
    dimension: int
    error: float


@dataclass(frozen=True)
class Size:
    """Errors are those of least squares on the top principal components, in the `metric`.

    Attributes:
        range: the dimensions around `recommended` whose predicted error is within 5% of its.
        peak: the dimension at which least squares interpolates the labels, if the data has it.
        ridge_error: the cross-validated error of tuned ridge on all dimensions.
        ridge_gain: how much lower that is than at the recommended dimension.
        better: "ridge" or "compression" where the interval of that gain says so, else "neither".
        forecast: for the data as it is, for 2 and 4 times the labels, and 2 and 4 times the rows.
        rows_per_label: the unlabelled rows that one more label is worth; infinite if they add none.
        assumptions_hold: False if a warning says that the model fits the data badly.
    """

    recommended: int
    range: tuple[int, int]
    metric: str
    predicted_error: float
    cross_validated_error: Estimate
    ridge_error: Estimate
    ridge_gain: Estimate
    better: str
    peak: int | None
    curve: list[Point]
    forecast: list[Forecast]
    rows_per_label: float
    assumptions_hold: bool
    rows: int
    labelled: int
    dimensions: int


def recommend_size(
    X: Any,
    y: Any,
    classify: bool | None = None,
    *,
    groups: Any = None,
    n_jobs: int | None = None,
    random_state: int = 0,
) -> Size:
    """How many principal components of the embeddings `X` to keep for the labels `y`.

    NaN or None in `y` marks an unlabelled row. Classes are fitted as one-hot vectors. The labelled
    rows of one of the `groups` are held out together.
    """
    X, rng = large_embedding(X), np.random.default_rng(random_state)
    if np.shape(y) != (len(X),) or (groups is not None and len(groups) != len(X)):
        raise InputError(f"y and groups need one entry for each of the {len(X):,} rows.")
    labels = _distinct(X, read_labels(y, classify))
    n, labels = len(labels), labels[np.sort(rng.permutation(len(labels))[:MOST_LABELS])]
    together = _together(labels, groups)
    with using(n_jobs), stage("Sizing the embedding", 3) as advance:
        found = Components.of(X, labels.rows, rng)
        advance()
        signal = Signal.infer(found.scores, found.variances, labels.targets)
        ridge = _held_out(found.scores, labels, together, np.logspace(-6, 2, 25))
        outlook = _Outlook(found.variances, signal, labels, ridge, rng)
        sizes = _grid(len(found.variances), n)
        predicted = np.array([outlook.error(m, n) for m in sizes])
        advance()
        tiny = np.array([0.0])
        fits = parallel(lambda m: _held_out(found.scores[:, :m], labels, together, tiny), sizes)
    at, _ = outlook.best(sizes, n)
    paired = PairedScores(METRICS[outlook.metric], labels.values, together, rng)
    checked = outlook.measured(paired.score(fits[at].held_out))
    tested = [outlook.of_predictions(fit.held_out) for fit in fits]
    gain = _ridge_gain(outlook, paired, ridge, fits[at])
    compresses = gain.high < 0 and sizes[at] < X.shape[1]
    forecast, rate = _forecast(outlook, found, n, len(X))
    return Size(
        recommended=sizes[at],
        range=_as_good(sizes, predicted, at),
        metric="mse" if labels.classes is None else "error_rate",
        predicted_error=float(predicted[at]),
        cross_validated_error=checked,
        ridge_error=outlook.measured(paired.score(ridge.held_out)),
        ridge_gain=gain,
        better="ridge" if gain.low > 0 else "compression" if compresses else "neither",
        peak=n - 1 if n - 1 <= len(found.variances) else None,
        curve=[Point(*point) for point in zip(sizes, predicted.tolist(), tested, strict=True)],
        forecast=forecast,
        rows_per_label=rate,
        assumptions_hold=_assumptions_hold(outlook, found, sizes[at], fits[at], ridge),
        rows=len(X),
        labelled=n,
        dimensions=X.shape[1],
    )


def _distinct(X: Array, labels: Labels) -> Labels:
    """Without repeats of a row and its label, which would pass for a lack of noise."""
    keys = pd.DataFrame(
        {"row": [hash(X[row].tobytes()) for row in labels.rows], "y": labels.values}
    )
    labels = labels[~keys.duplicated().to_numpy()]
    least = max(LEAST_LABELS, 0 if labels.classes is None else 2 * len(labels.classes))
    if len(labels) < least:
        raise InputError(
            f"{len(labels):,} distinct labelled rows are too few to tell signal from noise. Label "
            f"at least {least:,}; 30 or more give a usable answer."
        )
    if np.ptp(labels.values) == 0:
        raise InputError("All labels are the same, so there is nothing to predict.")
    return labels


def _together(labels: Labels, groups: Any) -> Array:
    if groups is None:
        return np.arange(len(labels))
    codes = pd.factorize(np.asarray(groups, object)[labels.rows])[0]
    codes = np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)
    if len(np.unique(codes)) < 4:
        raise InputError("The labels lie in under four groups, which is too few to hold any out.")
    return codes


def _grid(p: int, n: int) -> list[int]:
    around = [round(share * (n - 1)) for share in (0.7, 0.85, 1, 1.15, 1.4)]
    sizes = {*np.geomspace(1, p, round(5 * math.log2(p)) + 1).round().astype(int).tolist(), *around}
    return sorted(m for m in sizes if m <= p)


def _held_out(F: Array, labels: Labels, groups: Array, penalties: Array) -> Tuned:
    """Leave-one-out with a free intercept. A penalty of 0 is the limit that has least norm."""
    U, values = gram_eigenpairs(F - F.mean(axis=0))
    U = np.column_stack([U, np.full(len(U), len(U) ** -0.5)])
    penalties = np.maximum(penalties * values.sum(), 1e-6 * values.min(initial=1e300))
    return tune_eigenpairs(U, np.append(values, 1e305), labels.targets, groups, penalties)


class _Outlook:
    """The errors that the inferred signal leads one to expect, as MSE or as an error rate."""

    def __init__(
        self,
        variances: Array,
        signal: Signal,
        labels: Labels,
        ridge: Tuned,
        rng: np.random.Generator,
    ) -> None:
        self.variances, self.signal, self.labels = variances, signal, labels
        self.spread = float(labels.targets.var(axis=0, ddof=1).sum())
        self.metric = "rmse" if labels.classes is None else "accuracy"
        self.rates: Callable[[float], float] | None = None
        if labels.classes is not None:
            self.rates = error_rates(ridge.held_out, labels.values, rng)

    def fit(self, m: int, n: float, energies: Array | None = None) -> tuple[float, float]:
        energies = self.signal.energies if energies is None else energies
        return expected_fit(self.variances[:m], energies[:m], self.signal.variance, n)

    def loss(self, m: int, n: float, energies: Array | None = None) -> float:
        """A smooth measure that orders dimensions as `error` does."""
        share, correlation = self.fit(m, n, energies)
        return 1 - correlation if self.rates else share

    def of_loss(self, loss: float) -> float:
        return self.rates(1 - loss) if self.rates else loss * self.spread

    def error(self, m: int, n: float) -> float:
        return self.of_loss(self.loss(m, n))

    def best(self, sizes: list[int], n: float, energies: Array | None = None) -> tuple[int, float]:
        """The position in `sizes` and the loss, away from the peak where the formula is unsure."""
        far = [i for i, m in enumerate(sizes) if abs(m - n + 1) > max(2, 0.1 * n)]
        loss, at = min((self.loss(sizes[i], n, energies), i) for i in far)
        return at, loss

    def of_predictions(self, held_out: Array) -> float:
        if self.rates:
            return float(np.mean(held_out.argmax(axis=1) != self.labels.values))
        return float(np.mean((held_out[:, 0] - self.labels.values) ** 2))

    def measured(self, score: Estimate) -> Estimate:
        if self.rates:
            return Estimate(1 - score.value, 1 - score.high, 1 - score.low)
        return Estimate(score.value**2, score.low**2, score.high**2)


def _ridge_gain(outlook: _Outlook, paired: PairedScores, ridge: Tuned, fit: Tuned) -> Estimate:
    gain = paired.gain(ridge.held_out, fit.held_out)
    # A difference of roots times their sum is the difference of squares.
    unit = 1.0 if outlook.rates else math.sqrt(ridge.error) + math.sqrt(fit.error)
    return Estimate(unit * gain.value, unit * gain.low, unit * gain.high)


def _as_good(sizes: list[int], errors: Array, at: int) -> tuple[int, int]:
    worse = np.flatnonzero(errors > _AS_GOOD * errors[at])
    low, high = worse[worse < at].max(initial=-1), worse[worse > at].min(initial=len(sizes))
    return sizes[low + 1], sizes[high - 1]


def _forecast(
    outlook: _Outlook, found: Components, n: int, rows: int
) -> tuple[list[Forecast], float]:
    """PCA's excess error falls as 1/rows, and halving the rows shows how large it is now."""
    forecast, p = [], len(found.variances)
    for labels in (n, 2 * n, 4 * n):
        at, loss = outlook.best(sizes := _grid(p, labels), labels)
        forecast.append(Forecast(labels, rows, sizes[at], outlook.of_loss(loss)))
    m = forecast[0].dimension
    now, rough = outlook.loss(m, n), outlook.signal.on_axes(found.variances, found.rougher[:, :m])
    excess = min(outlook.loss(m, n, rough) - now, now)
    excess *= excess > 1e-6 * now
    forecast += [
        Forecast(n, k * rows, m, outlook.of_loss(now - excess * (1 - 1 / k))) for k in (2, 4)
    ]
    of_label = outlook.loss(m, n - 0.5) - outlook.loss(m, n + 0.5)
    return forecast, max(of_label, 0) * rows / excess if excess else math.inf


def _assumptions_hold(
    outlook: _Outlook, found: Components, m: int, fit: Tuned, ridge: Tuned
) -> bool:
    Y, faults = outlook.labels.targets, []
    misses = ((fit.held_out - Y) ** 2).sum(axis=1) / outlook.spread
    expected, seen = outlook.fit(m, len(Y))[0], misses.mean()
    if abs(seen - expected) > 0.15 * expected + 2 * misses.std() / math.sqrt(len(Y)) + 1e-3:
        faults.append(
            f"it predicts a squared error of {expected:.2f} of the target's variance, where "
            f"cross-validation finds {seen:.2f}"
        )
    lengths = (found.scores**2 / found.variances)[:, : max(m, 8)].sum(axis=1)
    if len(found.variances) >= 4 and np.mean(lengths**2) > 3 * np.mean(lengths) ** 2:
        faults.append("a few rows lie far from the others, where it expects Gaussian features")
    if Y.shape[1] == 1 and np.mean(misses**2) > 12 * seen**2 and seen > 1e-6:
        faults.append("a few labels make most of the error, so a logarithm of the target may help")
    if faults:
        notify(
            Code.ROUGH_THEORY,
            f"The model's assumptions fit this data badly: {'; '.join(faults)}. Trust the "
            "cross-validated curve more than the predictions.",
        )
    if silent := min(seen, ridge.error * Y.shape[1] / outlook.spread) > 0.97:
        notify(
            Code.ROUGH_THEORY,
            "No linear fit is clearly better than guessing, so the recommendation and the "
            "forecast rest on assumptions alone. Label more rows, or try other features.",
        )
    return not (faults or silent)
