"""Reward modelling with squared-error heads."""

from torch import Tensor

from contextures.core.registry import saveable
from contextures.core.types import Array
from contextures.neural.objectives.base import Objective


@saveable
class RewardModelling(Objective):
    """One head for each reward, in its own standard units. Its optimum is PCA of E[rewards | X].

    Give the rewards as `Labels` or `Paired` views. The theory does not cover Bradley–Terry losses.
    """

    name, modes = "reward", ("target",)

    def targets(self, values: Array, classes: bool) -> Array:
        return (values - values.mean(axis=0)) / values.std(axis=0).clip(1e-12)

    def loss(self, first: Tensor, second: Tensor) -> Tensor:
        return (first - second).square().mean()
