"""Single-view multi-encoder learning (Zhai, 2025)."""

from torch import Tensor

from contextures.neural.objectives.base import Objective, centred, whiteness
from contextures.runtime.registry import saved_as


@saved_as("SVME")
class SVME(Objective):
    """E‖Φ(X) − Ψ(A)‖² with Cov Φ held near I by `penalty`. Its optimum is the contexture."""

    name, modes, unit_variance = "svme", ("pair",), True

    def __init__(self, penalty: float = 1.0) -> None:
        self.penalty = penalty

    def loss(self, first: Tensor, second: Tensor) -> Tensor:
        first, second = centred(first), centred(second)
        return (first - second).square().sum(dim=1).mean() + self.penalty * whiteness(first)
