"""VICReg (Bardes, Ponce and LeCun, 2022)."""

from torch import Tensor

from contextures.neural.objectives.base import Objective, centred, moment, off_diagonal_squares
from contextures.store.registry import saved_as


@saved_as("VICReg")
class VICReg(Objective):
    """VICReg: invariance between views, with penalties on variances and covariances.

    Its optimum spans ν_1 … ν_r for some r ≤ d. It loses rank when the weights are small.

    The paper weighs invariance by λ, variance by μ and covariance by ν. Its code halves the sum of
    the two views' variance terms, and not that of their covariance terms. Here both are halved and
    the loss is divided by λ, so its (25, 25, 1) is `VICReg(μ/λ, 2ν/λ)`, or `VICReg(1, 0.08)`.

    Parameters
    ----------
    variance : float, default=2.0
        The weight of the hinge on each output whose standard deviation is below 1.
    covariance : float, default=0.5
        The weight of the squared covariances between different outputs.
    """

    name = "vicreg"
    modes = ("views",)
    unit_variance = True

    def __init__(self, variance: float = 2.0, covariance: float = 0.5) -> None:
        self.variance = variance
        self.covariance = covariance

    def loss(self, first: Tensor, second: Tensor) -> Tensor:
        total = (first - second).square().mean()
        for Z in (centred(first), centred(second)):
            C = moment(Z, Z)
            shortfall = (1 - (C.diagonal() + 1e-4).sqrt()).relu().mean()
            total += (
                self.variance * shortfall + self.covariance * off_diagonal_squares(C) / len(C)
            ) / 2
        return total
