"""The recommended dimension for real embeddings, with a forecast for more data."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from contextures.core.labels import EncodedLabels, read_labels
from contextures.data.in_memory import row_by_row
from contextures.diagnostics.arrays import large_embedding
from contextures.diagnostics.size.assumptions import check_assumptions
from contextures.diagnostics.size.components import Components
from contextures.diagnostics.size.outlook import (
    OUTLOOKS,
    Forecast,
    Outlook,
    candidate_sizes,
    forecast_errors,
)
from contextures.diagnostics.size.signal import Signal, gram_eigenpairs
from contextures.learning import folds
from contextures.learning.ridge import Tuned, tune_eigenpairs
from contextures.learning.scores import PairedScores
from contextures.runtime.advice.python import advising
from contextures.runtime.errors import InputError
from contextures.runtime.progress import stage
from contextures.runtime.resources import parallel, using
from contextures.runtime.types import Array
from contextures.targets.metrics import METRICS, Estimate
from contextures.targets.reading import holds_tags

LEAST_LABELS = 12  # Fewer cannot tell signal from noise.
MOST_LABELS = 5000  # More are sampled down to this, which bounds the cost of the fits.
_LEAST_GROUPS = 4
_AS_GOOD = 1.05  # A dimension is about as good as the best if its error is within this factor.

# Penalties are shares of the trace of the Gram matrix.
_RIDGE_PENALTIES = np.logspace(-6, 2, 25)
_NO_PENALTY = np.array([0.0])
_LEAST_PENALTY = 1e-6  # This share of the smallest eigenvalue stands for a penalty of 0.
_INTERCEPT_EIGENVALUE = 1e305  # So large that no penalty shrinks the intercept.


@dataclass(frozen=True)
class Point:
    """A point on the curve of error against dimension.

    Attributes
    ----------
    dimension : int
        The number of components kept.
    predicted, cross_validated : float
        The error there, by the theory and by cross-validation.
    """

    dimension: int
    predicted: float
    cross_validated: float


@dataclass(frozen=True)
class Size:
    """The recommended dimension, and the evidence for it.

    Errors are in the `metric`. Except for ridge's, they are those of least squares on the top
    principal components.

    Attributes
    ----------
    recommended : int
        The number of principal components to keep.
    range : tuple of (int, int)
        The dimensions around `recommended` whose predicted error is within 5% of the error there.
    metric : {"mse", "error_rate"}
        The measure of error, for numbers and for classes.
    predicted_error : float
        The error that the theory predicts at the recommended dimension.
    cross_validated_error : Estimate
        The error measured there, with a 95% interval.
    ridge_error : Estimate
        The cross-validated error of tuned ridge on all dimensions.
    ridge_gain : Estimate
        How much lower that is than the error at the recommended dimension.
    better : {"ridge", "compression", "neither"}
        The winner, where the interval of that gain shows one.
    peak : int or None
        The dimension at which least squares interpolates the labels, if the data has so many.
    curve : list of Point
        The predicted and cross-validated errors at each dimension tried.
    forecast : list of Forecast
        For the data as it is, for 2 and 4 times the labels, and for 2 and 4 times the rows.
    rows_per_label : float
        The unlabelled rows that one more label is worth. It is infinite if rows add nothing.
    assumptions_hold : bool
        False if a warning says that the model fits the data badly.
    rows : int
        The number of rows.
    labelled : int
        The number of distinct labelled rows.
    dimensions : int
        The width of the embedding.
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


@advising()
@row_by_row("X", "y", "groups")
def recommend_size(
    X: Any,
    y: Any,
    classify: bool | None = None,
    *,
    groups: Any = None,
    n_jobs: int | None = None,
    random_state: int = 0,
) -> Size:
    """Recommend how many principal components of an embedding to keep for some labels.

    Parameters
    ----------
    X : array-like of shape (n, d)
        The embedding of all rows, labelled or not.
    y : array-like of shape (n,)
        The labels. NaN or None marks an unlabelled row. At least 12 are needed, and at most 5,000
        are fitted.
    classify : bool, optional
        Whether the labels are classes, fitted as one-hot vectors. By default it is inferred.
    groups : array-like of shape (n,), optional
        The group of each row. The labelled rows of a group are held out together.
    n_jobs : int, optional
        The number of threads. By default all cores are used.
    random_state : int, default=0
        Seeds the sampling of rows and labels, and the intervals.

    Returns
    -------
    Size
        The `recommended` dimension, its errors beside those of tuned ridge, and a `forecast` for
        more labels and more rows.

    Examples
    --------
    Only the three widest of 20 columns matter here, and 60 of 500 rows have a label.

    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(500, 20))
    >>> X[:, :3] *= 5
    >>> y = X[:, :3].sum(axis=1) + 3 * rng.normal(size=500)
    >>> y[60:] = np.nan
    >>> size = recommend_size(X, y)
    >>> size.recommended, size.metric, size.labelled
    (3, 'mse', 60)
    """
    X = large_embedding(X)
    rng = np.random.default_rng(random_state)
    if np.shape(y) != (len(X),) or (groups is not None and len(groups) != len(X)):
        raise InputError(f"y and groups need one entry for each of the {len(X):,} rows.")
    if holds_tags(y):
        raise InputError(
            "A size is advised for classes and numbers, and not for tags. A fit of tags chooses "
            "its own."
        )
    labels = _distinct(X, read_labels(y, classify))
    n_labels = len(labels)  # Predictions are for all labels, even if only a sample is fitted.
    labels = labels[np.sort(rng.permutation(n_labels)[:MOST_LABELS])]
    group_codes = _group_codes(labels, groups)
    metric = labels.target.default_metric

    with using(n_jobs), stage("Sizing the embedding", 3) as advance:
        components = Components.of(X, labels.rows, rng)
        advance()
        scores = components.scores
        signal = Signal.infer(scores, components.variances, labels.targets)
        ridge = _cross_validate(scores, labels, group_codes, _RIDGE_PENALTIES)
        outlook = OUTLOOKS[metric](components.variances, signal, labels, ridge, rng)
        sizes = candidate_sizes(len(components.variances), n_labels)
        predicted = np.array([outlook.error(size, n_labels) for size in sizes])
        advance()
        fits = parallel(
            lambda size: _cross_validate(scores[:, :size], labels, group_codes, _NO_PENALTY), sizes
        )

    best, _ = outlook.best(sizes, n_labels)
    paired = PairedScores(METRICS[metric], labels.values, group_codes, rng)
    error = outlook.measured(paired.score(fits[best].held_out))
    measured = [outlook.of_predictions(fit.held_out) for fit in fits]
    gain = _ridge_gain(outlook, paired, ridge, fits[best])
    if gain.low > 0:
        better = "ridge"
    elif gain.high < 0 and sizes[best] < X.shape[1]:
        better = "compression"
    else:
        better = "neither"
    forecast, rows_per_label = forecast_errors(outlook, components, n_labels, len(X))
    peak = n_labels - 1
    return Size(
        recommended=sizes[best],
        range=_range_as_good(sizes, predicted, best),
        metric=outlook.name,
        predicted_error=float(predicted[best]),
        cross_validated_error=error,
        ridge_error=outlook.measured(paired.score(ridge.held_out)),
        ridge_gain=gain,
        better=better,
        peak=peak if peak <= len(components.variances) else None,
        curve=[Point(*point) for point in zip(sizes, predicted.tolist(), measured, strict=True)],
        forecast=[each.with_interval(forecast[0].error, error) for each in forecast],
        rows_per_label=rows_per_label,
        assumptions_hold=check_assumptions(outlook, components, sizes[best], fits[best], ridge),
        rows=len(X),
        labelled=n_labels,
        dimensions=X.shape[1],
    )


def _distinct(X: Array, labels: EncodedLabels) -> EncodedLabels:
    """Drop repeats of a row and its label, which would pass for a lack of noise."""
    keys = pd.DataFrame(
        {"row": [hash(X[row].tobytes()) for row in labels.rows], "y": labels.values}
    )
    labels = labels[~keys.duplicated().to_numpy()]
    least = max(LEAST_LABELS, 2 * labels.target.n_outputs)
    if len(labels) < least:
        raise InputError(
            f"{len(labels):,} distinct labelled rows are too few to tell signal from noise. Label "
            f"at least {least:,}; 30 or more give a usable answer."
        )
    if np.ptp(labels.values) == 0:
        raise InputError("All labels are the same, so there is nothing to predict.")
    return labels


def _group_codes(labels: EncodedLabels, groups: Any) -> Array:
    """Number the group of each labelled row. A row without a group gets one of its own."""
    if groups is None:
        return np.arange(len(labels))
    codes = folds.group_codes(np.asarray(groups, object)[labels.rows])
    if len(np.unique(codes)) < _LEAST_GROUPS:
        raise InputError("The labels lie in under four groups, which is too few to hold any out.")
    return codes


def _cross_validate(F: Array, labels: EncodedLabels, groups: Array, penalties: Array) -> Tuned:
    """Leave out each group in turn, fitting ridge on `F` with an unpenalised intercept.

    A penalty of 0 stands for the limit, which is the least-squares fit of least norm.
    """
    U, values = gram_eigenpairs(F - F.mean(axis=0))
    smallest = values.min(initial=1e300)  # There are no eigenvalues if F is constant.
    penalties = np.maximum(penalties * values.sum(), _LEAST_PENALTY * smallest)
    U = np.column_stack([U, np.full(len(U), len(U) ** -0.5)])
    values = np.append(values, _INTERCEPT_EIGENVALUE)
    return tune_eigenpairs(U, values, labels.targets, groups, penalties)


def _ridge_gain(outlook: Outlook, paired: PairedScores, ridge: Tuned, fit: Tuned) -> Estimate:
    """Estimate how much lower the error of `ridge` is than that of `fit`."""
    gain = paired.gain(ridge.held_out, fit.held_out)
    unit = outlook.unit_of_gain(ridge, fit)
    return Estimate(unit * gain.value, unit * gain.low, unit * gain.high)


def _range_as_good(sizes: list[int], errors: Array, best: int) -> tuple[int, int]:
    """Return the ends of the unbroken run of sizes that are about as good as `sizes[best]`."""
    worse = np.flatnonzero(errors > _AS_GOOD * errors[best])
    worse_before = worse[worse < best].max(initial=-1)
    worse_after = worse[worse > best].min(initial=len(sizes))
    return sizes[worse_before + 1], sizes[worse_after - 1]
