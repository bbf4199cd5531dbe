"""Reward modelling with squared-error heads."""

from torch import Tensor

from contextures.neural.objectives.base import Objective
from contextures.runtime.types import Array
from contextures.store.registry import saved_as


@saved_as("RewardModelling")
class RewardModelling(Objective):
    """Least squares on rewards, with one head for each reward in its own standard units.

    Its optimum is PCA of E[rewards | X]. Give the rewards as `Labels` or `Paired` views. For
    pairs in which one row is preferred, see `BradleyTerry`.
    """

    name = "reward"
    modes = ("target",)

    def targets(self, values: Array, classes: bool) -> Array:
        return (values - values.mean(axis=0)) / values.std(axis=0).clip(1e-12)

    def loss(self, first: Tensor, second: Tensor) -> Tensor:
        return (first - second).square().mean()
