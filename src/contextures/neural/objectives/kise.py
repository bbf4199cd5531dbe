"""Kernel-integral single-encoder learning (Zhai, 2025)."""

from torch import Tensor

from contextures.core.registry import saveable
from contextures.neural.objectives.base import Objective, whiteness


@saveable
class KISE(Objective):
    """E‖Φ‖² − E⟨Φ, TΦ⟩ with Cov Φ held near I by `penalty`. Its optimum is the contexture."""

    name, modes, unit_variance = "kise", ("kernel",), True

    def __init__(self, penalty: float = 1.0) -> None:
        self.penalty = penalty

    def kernel_loss(self, Z: Tensor, smoothed: Tensor) -> Tensor:
        return (Z * (Z - smoothed)).sum(dim=1).mean() + self.penalty * whiteness(Z)
