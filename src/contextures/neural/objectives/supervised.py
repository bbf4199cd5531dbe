"""Least squares on the labels."""

from torch import Tensor

from contextures.neural.objectives.base import Objective
from contextures.runtime.registry import saved_as
from contextures.runtime.types import Array


@saved_as("Supervised")
class Supervised(Objective):
    """E‖WΦ(X) + b − A‖², for one-hot classes or numbers. Its optimum is PCA of E[A | X].

    With `balanced`, a class's target is divided by the root of its share, which makes the optimum
    the contexture. Weighting the rows in that way, as published, does not.
    """

    name, modes = "supervised", ("target",)

    def __init__(self, balanced: bool = False) -> None:
        self.balanced = balanced

    def targets(self, values: Array, classes: bool) -> Array:
        if self.balanced and classes:
            return values / values.mean(axis=0).clip(1e-12) ** 0.5
        return super().targets(values, classes)

    def loss(self, first: Tensor, second: Tensor) -> Tensor:
        return (first - second).square().sum(dim=1).mean()
