"""Invariance under a covariance constraint."""

from torch import Tensor

from contextures.neural.objectives.base import Objective, centred, whiteness
from contextures.store.registry import saved_as


@saved_as("NonContrastive")
class NonContrastive(Objective):
    """Invariance between two views, without negative pairs.

    The loss is E‖Ψ(A) − Ψ(A⁺)‖², with a penalty. Its optimum spans ν_1 … ν_d.

    Parameters
    ----------
    penalty : float, default=1.5
        The weight of ‖Cov Ψ − I‖², which holds the covariance near the identity.
    """

    name = "non_contrastive"
    modes = ("views",)
    unit_variance = True

    def __init__(self, penalty: float = 1.5) -> None:
        self.penalty = penalty

    def loss(self, first: Tensor, second: Tensor) -> Tensor:
        spread = (whiteness(centred(first)) + whiteness(centred(second))) / 2
        return (first - second).square().sum(dim=1).mean() + self.penalty * spread
