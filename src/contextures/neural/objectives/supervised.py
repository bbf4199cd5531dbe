"""Least squares on the labels."""

from torch import Tensor

from contextures.neural.objectives.base import Objective
from contextures.runtime.types import Array
from contextures.store.registry import saved_as


@saved_as("Supervised")
class Supervised(Objective):
    """Least squares on the labels, which are one-hot classes or numbers.

    The loss is E‖WΦ(X) + b − A‖². Its optimum is PCA of E[A | X].

    Parameters
    ----------
    balanced : bool, default=False
        Whether to divide a class's target by the square root of its share, which makes the optimum
        the contexture. Weighting the rows in that way, as published, does not.
    """

    name = "supervised"
    modes = ("target",)

    def __init__(self, balanced: bool = False) -> None:
        self.balanced = balanced

    def targets(self, values: Array, classes: bool) -> Array:
        if self.balanced and classes:
            return values / values.mean(axis=0).clip(1e-12) ** 0.5
        return super().targets(values, classes)

    def loss(self, first: Tensor, second: Tensor) -> Tensor:
        return (first - second).square().sum(dim=1).mean()
