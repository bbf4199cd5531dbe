"""Cross-entropy on classes."""

import numpy as np
from torch import Tensor
from torch.nn import functional

from contextures.neural.objectives.base import Objective
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array
from contextures.store.registry import saved_as

_ROUNDING = 1e-3  # in the sum of a row's probabilities, which may have been saved in few digits


@saved_as("CrossEntropy")
class CrossEntropy(Objective):
    """Cross-entropy on the classes of `Labels`, or on the probabilities of a `Teacher`.

    The optimal logits are log P(a | x). Their span is the contexture if the label is a function of
    x, and need not be otherwise.
    """

    name = "cross_entropy"
    modes = ("target",)

    def targets(self, values: Array, classes: bool) -> Array:
        if values.min() < 0 or np.abs(values.sum(axis=1) - 1).max() > _ROUNDING:
            raise InputError(
                "cross_entropy needs classes, or rows of probabilities. For numbers, use the "
                "objective supervised."
            )
        return values

    def loss(self, first: Tensor, second: Tensor) -> Tensor:
        return functional.cross_entropy(first, second)
