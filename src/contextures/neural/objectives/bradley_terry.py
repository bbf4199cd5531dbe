"""A reward from preference pairs (Bradley and Terry, 1952)."""

from torch import Tensor
from torch.nn import functional

from contextures.neural.objectives.base import Objective
from contextures.store.registry import saved_as


@saved_as("BradleyTerry")
class BradleyTerry(Objective):
    """The loss −log σ(r(preferred) − r(other)), for the context `Preferences`.

    At the optimum, a difference in the reward r is the log odds of being preferred.
    """

    name = "bradley_terry"
    modes = ("compare",)

    def loss(self, first: Tensor, second: Tensor) -> Tensor:
        return functional.softplus(second - first).mean()
