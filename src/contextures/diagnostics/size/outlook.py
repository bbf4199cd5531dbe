"""The errors to expect at each dimension, with the data as it is and with more."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from contextures.core.labels import EncodedLabels
from contextures.diagnostics.size.components import Components
from contextures.diagnostics.size.rates import error_rates
from contextures.diagnostics.size.signal import Signal, expected_fit
from contextures.learning.ridge import Tuned
from contextures.runtime.types import Array
from contextures.targets.metrics import Estimate

_SIZES_PER_DOUBLING = 5
_AROUND_PEAK = (0.7, 0.85, 1, 1.15, 1.4)  # More sizes, where the error changes fast.

# The formula is unsure near the interpolation peak, so no size is recommended within so many
# dimensions of it, or within this share of the number of labels.
_PEAK_DIMENSIONS = 2
_PEAK_SHARE = 0.1

_GROWTH = (2, 4)  # The forecast is for so many times the labels, and the rows.
# The error really falls by the predicted factor to a power in this range.
_FALL_POWERS = (0.6, 1.0)
_NEGLIGIBLE = 1e-6  # A smaller share of the loss counts as none.


@dataclass(frozen=True)
class Forecast:
    """The error to expect from some amount of data.

    Attributes
    ----------
    labels, rows : int
        The number of labels, and of all rows.
    dimension : int
        The best number of components.
    error : float
        The error at that dimension.
    low, high : float
        An interval for that error.
    """

    labels: int
    rows: int
    dimension: int
    error: float
    low: float = math.nan
    high: float = math.nan

    def with_interval(self, predicted_now: float, measured_now: Estimate) -> "Forecast":
        """Allow for the theory's error today, and for its being too hopeful about the fall."""
        fall = self.error / predicted_now if predicted_now else 1.0
        low = min(self.error, measured_now.low * fall ** _FALL_POWERS[1])
        high = max(self.error, measured_now.high * fall ** _FALL_POWERS[0])
        return replace(self, low=low, high=high)


def candidate_sizes(n_components: int, n_labels: int) -> list[int]:
    """List the dimensions to try: a geometric grid, and a few around the interpolation peak."""
    count = round(_SIZES_PER_DOUBLING * math.log2(n_components)) + 1
    grid = np.geomspace(1, n_components, count).round().astype(int).tolist()
    around_peak = [round(share * (n_labels - 1)) for share in _AROUND_PEAK]
    return sorted(size for size in {*grid, *around_peak} if size <= n_components)


class Outlook(ABC):
    """The errors that the inferred signal leads one to expect, as MSE or as an error rate.

    Its methods concern least squares on the top `size` components, from `n` labels. `energies`
    replaces the signal's own.
    """

    #: The name of the error in the result.
    name: str
    #: What to say if a few labels make most of the error, where anything would help.
    remedy_for_outliers: str | None = None

    def __init__(
        self,
        variances: Array,
        signal: Signal,
        labels: EncodedLabels,
        ridge: Tuned,
        rng: np.random.Generator,
    ) -> None:
        self.variances = variances
        self.signal = signal
        self.labels = labels
        self.spread = float(labels.targets.var(axis=0, ddof=1).sum())

    def fit(self, size: int, n: float, energies: Array | None = None) -> tuple[float, float]:
        """Return the test MSE over the target's variance, and the squared correlation."""
        energies = self.signal.energies if energies is None else energies
        return expected_fit(self.variances[:size], energies[:size], self.signal.variance, n)

    @abstractmethod
    def loss(self, size: int, n: float, energies: Array | None = None) -> float:
        """Return a smooth measure that orders dimensions as `error` does."""

    @abstractmethod
    def of_loss(self, loss: float) -> float:
        """Convert a loss to an error."""

    @abstractmethod
    def of_predictions(self, held_out: Array) -> float:
        """Return the error of predictions for the labelled rows."""

    @abstractmethod
    def measured(self, score: Estimate) -> Estimate:
        """Convert a score in the target's default metric to an error."""

    def unit_of_gain(self, first: Tuned, second: Tuned) -> float:
        """Return what converts the difference of two fits' scores to that of their errors."""
        return 1.0

    def error(self, size: int, n: float) -> float:
        """Return the expected error."""
        return self.of_loss(self.loss(size, n))

    def best(self, sizes: list[int], n: float) -> tuple[int, float]:
        """Return the position and the loss of the best of the `sizes` that is not near the peak."""
        margin = max(_PEAK_DIMENSIONS, _PEAK_SHARE * n)
        allowed = [i for i, size in enumerate(sizes) if abs(size - n + 1) > margin]
        loss, position = min((self.loss(sizes[i], n), i) for i in allowed)
        return position, loss


class ErrorRate(Outlook):
    name = "error_rate"

    def __init__(
        self,
        variances: Array,
        signal: Signal,
        labels: EncodedLabels,
        ridge: Tuned,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(variances, signal, labels, ridge, rng)
        self.rates = error_rates(ridge.held_out, labels.values, rng)

    def loss(self, size: int, n: float, energies: Array | None = None) -> float:
        return 1 - self.fit(size, n, energies)[1]

    def of_loss(self, loss: float) -> float:
        return self.rates(1 - loss)

    def of_predictions(self, held_out: Array) -> float:
        return float(np.mean(held_out.argmax(axis=1) != self.labels.values))

    def measured(self, score: Estimate) -> Estimate:
        return Estimate(1 - score.value, 1 - score.high, 1 - score.low)


class SquaredError(Outlook):
    name = "mse"
    remedy_for_outliers = "a logarithm of the target may help"

    def loss(self, size: int, n: float, energies: Array | None = None) -> float:
        return self.fit(size, n, energies)[0]

    def of_loss(self, loss: float) -> float:
        return loss * self.spread

    def of_predictions(self, held_out: Array) -> float:
        return float(np.mean((held_out[:, 0] - self.labels.values) ** 2))

    def measured(self, score: Estimate) -> Estimate:
        return Estimate(score.value**2, score.low**2, score.high**2)

    def unit_of_gain(self, first: Tuned, second: Tuned) -> float:
        """A gain in RMSE, times the sum of the two RMSEs, is a gain in MSE."""
        return math.sqrt(first.error) + math.sqrt(second.error)


#: The theory that forecasts each metric.
OUTLOOKS: dict[str, type[Outlook]] = {"accuracy": ErrorRate, "rmse": SquaredError}


def forecast_errors(
    outlook: Outlook, components: Components, n_labels: int, n_rows: int
) -> tuple[list[Forecast], float]:
    """Return the forecasts for more labels and more rows, and the rows that a label is worth."""
    forecasts = []
    for factor in (1, *_GROWTH):
        labels = factor * n_labels
        sizes = candidate_sizes(len(components.variances), labels)
        best, loss = outlook.best(sizes, labels)
        forecasts.append(Forecast(labels, n_rows, sizes[best], outlook.of_loss(loss)))

    # PCA's excess error falls as 1/rows, so halving the rows shows how large it is now.
    size = forecasts[0].dimension
    loss_now = outlook.loss(size, n_labels)
    rough_energies = outlook.signal.on_axes(components.variances, components.rougher[:, :size])
    excess = min(outlook.loss(size, n_labels, rough_energies) - loss_now, loss_now)
    if excess <= _NEGLIGIBLE * loss_now:
        excess = 0.0
    for factor in _GROWTH:
        error = outlook.of_loss(loss_now - excess * (1 - 1 / factor))
        forecasts.append(Forecast(n_labels, factor * n_rows, size, error))

    gain_of_label = outlook.loss(size, n_labels - 0.5) - outlook.loss(size, n_labels + 0.5)
    rows_per_label = max(gain_of_label, 0) * n_rows / excess if excess else math.inf
    return forecasts, rows_per_label
