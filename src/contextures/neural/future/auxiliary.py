"""Contrastive predictive coding as an extra loss for an agent that you already have."""

import torch
from torch import Tensor, nn

from contextures.neural.objectives import InfoNCE
from contextures.runtime.checks import check_count
from contextures.runtime.errors import InputError


class CPCLoss(nn.Module):
    """InfoNCE from an agent's own states to its own codes of later observations.

    Give its parameters to the agent's optimiser, and add its value to the agent's loss.

    Parameters
    ----------
    context_width : int
        The width of the agent's state.
    code_width : int
        The width of the agent's code of an observation.
    steps : int, default=30
        How many steps ahead to predict, up to 256.

    Attributes
    ----------
    predictors : torch.nn.ModuleList
        One linear predictor for each step ahead. The module holds no other weights.
    """

    def __init__(self, context_width: int, code_width: int, steps: int = 30) -> None:
        super().__init__()
        count = check_count("steps", steps, 1, 256)
        self.predictors = nn.ModuleList(nn.Linear(context_width, code_width) for _ in range(count))

    def forward(self, contexts: Tensor, codes: Tensor, starts: Tensor | None = None) -> Tensor:
        """Return the mean loss of a rollout. Every code of the rollout is a negative.

        Parameters
        ----------
        contexts : Tensor of shape (time, environments, context_width)
            The agent's states.
        codes : Tensor of shape (time, environments, code_width)
            The agent's codes of its observations.
        starts : Tensor of shape (time, environments), optional
            True at the first step of each episode, so that no pair spans two episodes.

        Returns
        -------
        Tensor
            A scalar, which is 0 if the rollout holds no pair.
        """
        if contexts.ndim != 3 or contexts.shape[:2] != codes.shape[:2]:
            raise InputError("contexts and codes need the shape (time, environments, width).")
        episode = codes.new_zeros(codes.shape[:2]) if starts is None else starts.long().cumsum(0)
        number = torch.arange(episode.numel(), device=codes.device).view(episode.shape)
        predictions = []
        truth = []
        for ahead, predictor in enumerate(self.predictors, 1):
            same = episode[:-ahead] == episode[ahead:]
            predictions.append(predictor(contexts[:-ahead][same]))
            truth.append(number[ahead:][same])
        logits = torch.cat(predictions) @ codes.flatten(0, 1).T
        return InfoNCE().choice_loss(logits, torch.cat(truth)) if len(logits) else logits.sum()
