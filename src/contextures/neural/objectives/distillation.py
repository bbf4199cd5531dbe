"""Distillation by regression on a teacher's embeddings."""

from torch import Tensor

from contextures.neural.objectives.base import Objective
from contextures.store.registry import saved_as


@saved_as("Distillation")
class Distillation(Objective):
    """Regression on a teacher's embeddings Φ_t.

    The loss is E‖WΦ(X) + b − Φ_t(X)‖². Its optimum is the teacher's top principal components.
    """

    name = "distillation"
    modes = ("target",)

    def loss(self, first: Tensor, second: Tensor) -> Tensor:
        return (first - second).square().sum(dim=1).mean()
