"""InfoNCE (van den Oord, Li and Vinyals, 2018)."""

import torch
from torch import Tensor
from torch.nn import functional

from contextures.neural.objectives.base import Objective
from contextures.runtime.registry import saved_as


@saved_as("InfoNCE")
class InfoNCE(Objective):
    """The cross-entropy L of picking the true A among N. The mutual information is ≥ log N − L.

    Its optimal logits are log P(a | x)/P(a), whose span need not be the contexture.
    """

    name, modes = "info_nce", ("future", "pair")

    def loss(self, first: Tensor, second: Tensor) -> Tensor:
        truth = torch.arange(len(first), device=first.device)
        return functional.cross_entropy(first @ second.T, truth)

    def choice_loss(self, logits: Tensor, truth: Tensor) -> Tensor:
        return functional.cross_entropy(logits, truth)
