"""Masked autoencoding with a linear decoder."""

from torch import Tensor

from contextures.neural.objectives.base import Objective
from contextures.store.registry import saved_as


@saved_as("MaskedReconstruction")
class MaskedReconstruction(Objective):
    """Reconstruction of the input from a corrupted view, by a linear decoder.

    The loss is E‖WΨ(A) + b − X‖². Its optimum is PCA of E[X | A], which is not the plain
    contexture.
    """

    name = "mae"
    modes = ("reconstruct",)

    def loss(self, first: Tensor, second: Tensor) -> Tensor:
        """`first` has the shape (n, levels, p), and `second` (n, p)."""
        return (first - second[:, None]).square().mean()
