"""NeuralEF (Deng, Shi and Zhu, 2022)."""

from torch import Tensor

from contextures.neural.objectives.base import Objective, moment
from contextures.store.registry import saved_as


@saved_as("NeuralEF")
class NeuralEF(Objective):
    """NeuralEF, which learns a kernel's eigenfunctions in order.

    Output j maximises R_jj − Σ_{i<j} R_ij²/R_ii, with R = ⟨φ, Tφ⟩ at unit norm. Earlier outputs
    get no gradient from later ones, so they are μ_1, μ_2, … in order.
    """

    name = "neural_ef"
    modes = ("kernel",)

    def kernel_loss(self, Z: Tensor, smoothed: Tensor) -> Tensor:
        norms = (Z.square().mean(dim=0) + 1e-12).sqrt()
        Z = Z / norms
        smoothed = smoothed / norms
        own = (Z * smoothed).mean(dim=0)
        R = moment(smoothed.detach(), Z)
        return (R.triu(1).square() / own.detach().clamp_min(1e-6)[:, None]).sum() - own.sum()
