"""SimCLR's NT-Xent loss (Chen et al., 2020)."""

import torch
from torch import Tensor
from torch.nn import functional

from contextures.neural.objectives.base import Objective
from contextures.store.registry import saved_as


@saved_as("SimCLR")
class SimCLR(Objective):
    """SimCLR, which picks each view's twin among all other views in the batch.

    It is outside the theory: its optimum need not be the contexture.

    Parameters
    ----------
    temperature : float, default=0.2
        The logits are the cosines between views divided by this.
    """

    name = "simclr"
    modes = ("views",)

    def __init__(self, temperature: float = 0.2) -> None:
        self.temperature = temperature

    def loss(self, first: Tensor, second: Tensor) -> Tensor:
        Z = functional.normalize(torch.cat([first, second]), dim=1)
        logits = (Z @ Z.T / self.temperature).fill_diagonal_(-torch.inf)
        return functional.cross_entropy(
            logits, torch.arange(len(Z), device=Z.device).roll(len(first))
        )
