"""Single-view multi-encoder learning (Zhai, 2025)."""

from torch import Tensor

from contextures.neural.objectives.base import Objective, centred, whiteness
from contextures.store.registry import saved_as


@saved_as("SVME")
class SVME(Objective):
    """Single-view multi-encoder learning.

    The loss is E‖Φ(X) − Ψ(A)‖², with a penalty. Its optimum is the contexture.

    Parameters
    ----------
    penalty : float, default=1.0
        The weight of ‖Cov Φ − I‖², which holds the covariance near the identity.
    """

    name = "svme"
    modes = ("pair",)
    unit_variance = True

    def __init__(self, penalty: float = 1.0) -> None:
        self.penalty = penalty

    def loss(self, first: Tensor, second: Tensor) -> Tensor:
        first = centred(first)
        second = centred(second)
        return (first - second).square().sum(dim=1).mean() + self.penalty * whiteness(first)
