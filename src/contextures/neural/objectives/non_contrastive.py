"""Invariance under a covariance constraint."""

from torch import Tensor

from contextures.neural.objectives.base import Objective, centred, whiteness
from contextures.runtime.registry import saved_as


@saved_as("NonContrastive")
class NonContrastive(Objective):
    """E‖Ψ(A) − Ψ(A⁺)‖² with Cov Ψ held near I by `penalty`. Its optimum spans ν_1 … ν_d."""

    name, modes, unit_variance = "non_contrastive", ("views",), True

    def __init__(self, penalty: float = 1.5) -> None:
        self.penalty = penalty

    def loss(self, first: Tensor, second: Tensor) -> Tensor:
        spread = (whiteness(centred(first)) + whiteness(centred(second))) / 2
        return (first - second).square().sum(dim=1).mean() + self.penalty * spread
