"""Barlow Twins (Zbontar et al., 2021)."""

from torch import Tensor

from contextures.neural.objectives.base import Objective, centred, moment, off_diagonal_squares
from contextures.store.registry import saved_as


@saved_as("BarlowTwins")
class BarlowTwins(Objective):
    """Barlow Twins, which brings the correlation between two views near the identity.

    No theorem gives its optimum. In tests it lies within the span of ν_1 … ν_d.

    Parameters
    ----------
    redundancy : float, default=0.1
        The weight of the correlations off the diagonal, which is the paper's λ. Its 0.005 was for
        8,192 outputs. With few, so small a weight lets the optimum lose rank.
    """

    name = "barlow_twins"
    modes = ("views",)

    def __init__(self, redundancy: float = 0.1) -> None:
        self.redundancy = redundancy

    def loss(self, first: Tensor, second: Tensor) -> Tensor:
        first, second = (
            centred(Z) / (Z.var(dim=0, correction=0) + 1e-8).sqrt() for Z in (first, second)
        )
        R = moment(first, second)
        return (1 - R.diagonal()).square().sum() + self.redundancy * off_diagonal_squares(R)
