"""What an objective is, and the statistics that several share."""

from typing import ClassVar

import torch
from torch import Tensor

from contextures.runtime.registry import Configurable
from contextures.runtime.types import Array


class Objective(Configurable):
    """A loss on network outputs. The trainer computes them in the first of `modes` that the
    context offers, and calls `kernel_loss` for "kernel" and `loss` for the others.

    | Mode | Arguments |
    |---|---|
    | kernel | Z, the centred outputs on rows x; and the dual operator applied to them |
    | views | the outputs on two views of the same rows |
    | pair | the outputs on rows x; and a second network's on their A |
    | target | a linear head's predictions of A; and A |
    | reconstruct | a linear head's predictions of x from each of `levels` corruptions; and x |

    On `Future`, "pair" and "views" get the codes ahead, and their predictions. The mode
    "future" is InfoNCE's, which gets logits.
    """

    name: ClassVar[str]
    modes: ClassVar[tuple[str, ...]]
    #: Whether its optimum has outputs of about unit variance, so that tiny ones mean collapse.
    unit_variance: ClassVar[bool] = False
    levels = 1

    def targets(self, values: Array, classes: bool) -> Array:
        """What to predict in the mode "target", from every A: centred, of unit total variance."""
        values = values - values.mean(axis=0)
        return values / max(values.var(axis=0).sum() ** 0.5, 1e-12)

    def loss(self, first: Tensor, second: Tensor) -> Tensor:
        raise NotImplementedError

    def kernel_loss(self, Z: Tensor, smoothed: Tensor) -> Tensor:
        raise NotImplementedError


def centred(Z: Tensor) -> Tensor:
    return Z - Z.mean(dim=0)


def moment(A: Tensor, B: Tensor) -> Tensor:
    return A.T @ B / len(A)


def off_diagonal_squares(M: Tensor) -> Tensor:
    return M.square().sum() - M.diagonal().square().sum()


def whiteness(Z: Tensor) -> Tensor:
    """‖Cov − I‖² of centred outputs. As a penalty it leaves the optimum's span exactly as it is."""
    return (moment(Z, Z) - torch.eye(Z.shape[1], device=Z.device)).square().sum()
