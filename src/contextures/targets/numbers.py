"""The target that gives each row a number."""

from dataclasses import dataclass

import numpy as np

from contextures.runtime.registry import saved_as
from contextures.runtime.types import Array
from contextures.targets.base import Target
from contextures.targets.metrics import NUMBER_METRICS


@saved_as("Numbers")
@dataclass(frozen=True, eq=False)
class Numbers(Target):
    """A value is the number itself, and so is the one output."""

    task = "regression"
    noun = "numbers"
    metrics = NUMBER_METRICS
    default_metric = "rmse"

    @property
    def n_outputs(self) -> int:
        return 1

    def as_given(self, values: Array) -> Array:
        return values

    def encode(self, values: Array) -> Array:
        return values[:, None].astype(np.float64)

    def decode(self, outputs: Array) -> Array:
        return outputs[:, 0]

    def shown(self, outputs: Array) -> str:
        return f"{outputs[0]:.4g}"
