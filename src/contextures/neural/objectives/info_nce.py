"""InfoNCE (van den Oord, Li and Vinyals, 2018)."""

import torch
from torch import Tensor
from torch.nn import functional

from contextures.neural.objectives.base import Objective
from contextures.store.registry import saved_as


@saved_as("InfoNCE")
class InfoNCE(Objective):
    """InfoNCE, the cross-entropy L of picking the true A among N candidates.

    The mutual information is at least log N − L. The optimal logits are log P(a | x)/P(a), whose
    span need not be the contexture.
    """

    name = "info_nce"
    modes = ("future", "pair")

    def loss(self, first: Tensor, second: Tensor) -> Tensor:
        truth = torch.arange(len(first), device=first.device)
        return functional.cross_entropy(first @ second.T, truth)

    def choice_loss(self, logits: Tensor, truth: Tensor) -> Tensor:
        """Return the mean cross-entropy of picking the true candidate.

        Parameters
        ----------
        logits : Tensor of shape (n_predictions, n_candidates)
            The score of each candidate, or −∞ for one that is ruled out.
        truth : Tensor of shape (n_predictions,)
            The index of each prediction's true candidate.

        Returns
        -------
        Tensor
            A scalar to minimise.
        """
        return functional.cross_entropy(logits, truth)
