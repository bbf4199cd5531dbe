"""VICReg (Bardes, Ponce and LeCun, 2022)."""

from torch import Tensor

from contextures.neural.objectives.base import Objective, centred, moment, off_diagonal_squares
from contextures.runtime.registry import saved_as


@saved_as("VICReg")
class VICReg(Objective):
    """Invariance, a hinge on each output's deviation, and a penalty on covariances.

    Its optimum spans ν_1 … ν_r for some r ≤ d. Small weights lose rank.
    """

    name, modes, unit_variance = "vicreg", ("views",), True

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
