"""Warnings for data that the model behind the recommended dimension fits badly."""

import math

import numpy as np

from contextures.diagnostics.size.components import Components
from contextures.diagnostics.size.outlook import Outlook
from contextures.learning.ridge import Tuned
from contextures.runtime.notices import Code, notify

# The predicted error may miss the measured one by both of these, and by two standard errors.
_RELATIVE_MISS = 0.15
_ABSOLUTE_MISS = 1e-3

# Rows are judged by the kurtosis of their length on the leading whitened components. For Gaussian
# features that is 3 with one component, and lower with more.
_LEAST_COMPONENTS = 4
_COMPONENTS_READ = 8  # Or the recommended number, if that is more.
_ROW_KURTOSIS = 3

_ERROR_KURTOSIS = 12  # Gaussian errors have 3.
_PERFECT_FIT = 1e-6  # A smaller error is not judged by its kurtosis.
_GUESSING = 0.97  # An error above this share of the target's variance hardly beats the mean.


def check_assumptions(
    outlook: Outlook, components: Components, size: int, fit: Tuned, ridge: Tuned
) -> bool:
    """Warn of each assumption that fails, and return whether all hold.

    `fit` is least squares on the top `size` components, and `ridge` is tuned on all of them.
    """
    Y = outlook.labels.targets
    misses = ((fit.held_out - Y) ** 2).sum(axis=1) / outlook.spread
    measured = misses.mean()
    faults = []

    expected, _ = outlook.fit(size, len(Y))
    allowed = _RELATIVE_MISS * expected + 2 * misses.std() / math.sqrt(len(Y)) + _ABSOLUTE_MISS
    if abs(measured - expected) > allowed:
        faults.append(
            f"it predicts a squared error of {expected:.2f} of the target's variance, where "
            f"cross-validation finds {measured:.2f}"
        )

    squares = components.scores**2 / components.variances
    lengths = squares[:, : max(size, _COMPONENTS_READ)].sum(axis=1)
    outlying_rows = np.mean(lengths**2) > _ROW_KURTOSIS * np.mean(lengths) ** 2
    if outlying_rows and len(components.variances) >= _LEAST_COMPONENTS:
        faults.append("a few rows lie far from the others, where it expects Gaussian features")

    outlying_labels = np.mean(misses**2) > _ERROR_KURTOSIS * measured**2
    if outlying_labels and outlook.remedy_for_outliers and measured > _PERFECT_FIT:
        faults.append(f"a few labels make most of the error, so {outlook.remedy_for_outliers}")

    if faults:
        notify(
            Code.ROUGH_THEORY,
            f"The model's assumptions fit this data badly: {'; '.join(faults)}. Trust the "
            "cross-validated curve more than the predictions.",
        )
    no_signal = min(measured, ridge.error * Y.shape[1] / outlook.spread) > _GUESSING
    if no_signal:
        notify(
            Code.ROUGH_THEORY,
            "No linear fit is clearly better than guessing, so the recommendation and the "
            "forecast rest on assumptions alone. Label more rows, or try other features.",
        )
    return not (faults or no_signal)
