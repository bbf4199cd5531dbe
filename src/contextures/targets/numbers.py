"""The target that gives each row a number."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from contextures.runtime.loss import Loss
from contextures.runtime.types import Array
from contextures.store.registry import saved_as
from contextures.targets.base import Target
from contextures.targets.corrections import NumberCorrection
from contextures.targets.digits import amount_text
from contextures.targets.leaks import NumberLeaks
from contextures.targets.links import Link
from contextures.targets.metrics import NUMBER_METRICS
from contextures.targets.number_outcome import NumberOutcome
from contextures.targets.outcome import bands


@saved_as("Numbers")
@dataclass(frozen=True, eq=False)
class Numbers(Target):
    """A value is the number itself, and so is the one output. No answer is below `least`."""

    least: float = -np.inf
    decimals: int | None = None

    task = "regression"
    noun = "numbers"
    metrics = NUMBER_METRICS
    default_metric = "rmse"
    promise = "coverage"
    loss = Loss.SQUARE
    least_to_tune = 15
    takes_guesses = True
    stretch_range = (0.8, 1.25)  # averaging cautious learners shrinks numbers too far
    classes = np.empty(0, object)

    @property
    def n_outputs(self) -> int:
        return 1

    def as_given(self, values: Array) -> Array:
        return values

    def encode(self, values: Array) -> Array:
        return values[:, None].astype(np.float64)

    def decode(self, outputs: Array) -> Array:
        return np.maximum(outputs[:, 0], self.least)

    def shown(self, outputs: Array) -> str:
        return amount_text(outputs[0], self.decimals)

    def link(self, held_out: Array, values: Array) -> Link:
        link = Link.to_range(values, extrapolates=len(values) >= self.least_to_tune)
        return replace(link, low=max(link.low, self.least))

    def correction(
        self, held_out: Array, opinion: Array, values: Array, is_student: bool = False
    ) -> NumberCorrection:
        return NumberCorrection.fit(held_out, opinion, values, self.least)

    def errors_of_guesses(
        self, values: Array, guessed: Array, is_other: Array
    ) -> list[dict[str, Any]]:
        """For bands of guesses, give the mean `guess`, the mean `label` and the mean `miss`."""
        return [
            {
                "guess": float(guessed[band].mean()),
                "label": float(values[band].mean()),
                "miss": float(abs(guessed - values)[band].mean()),
                "rows": len(band),
            }
            for band in bands(guessed)
        ]

    def outcome(self, values: Array, outputs: Array, groups: Array) -> NumberOutcome:
        return NumberOutcome(values, outputs, groups)

    def leaks(self, values: Array) -> NumberLeaks:
        return NumberLeaks(values)

    def unit(self, outputs: Array) -> float:
        return float(outputs.std()) or 1.0

    def standardised(self, outputs: Array) -> Array:
        return (outputs - outputs.mean()) / self.unit(outputs)
