"""Kernel-integral single-encoder learning (Zhai, 2025)."""

from torch import Tensor

from contextures.neural.objectives.base import Objective, whiteness
from contextures.store.registry import saved_as


@saved_as("KISE")
class KISE(Objective):
    """Kernel-integral single-encoder learning.

    The loss is E‖Φ‖² − E⟨Φ, TΦ⟩, with a penalty. Its optimum is the contexture.

    Parameters
    ----------
    penalty : float, default=1.0
        The weight of ‖Cov Φ − I‖², which holds the covariance near the identity.
    """

    name = "kise"
    modes = ("kernel",)
    unit_variance = True

    def __init__(self, penalty: float = 1.0) -> None:
        self.penalty = penalty

    def kernel_loss(self, Z: Tensor, smoothed: Tensor) -> Tensor:
        return (Z * (Z - smoothed)).sum(dim=1).mean() + self.penalty * whiteness(Z)
