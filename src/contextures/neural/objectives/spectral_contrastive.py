"""The spectral contrastive loss (HaoChen et al., 2021)."""

from torch import Tensor

from contextures.neural.objectives.base import Objective, centred, moment
from contextures.store.registry import saved_as


@saved_as("SpectralContrastive")
class SpectralContrastive(Objective):
    """The spectral contrastive loss, −E⟨z, z⁺⟩ + ½E⟨z, z⁻⟩².

    Its minimum is −½Σs_i⁴, at a rotation of the functions s_i·ν_i. With kernel access, the
    expectation over z⁺ is exact.
    """

    name = "spectral_contrastive"
    modes = ("kernel", "views")

    def kernel_loss(self, Z: Tensor, smoothed: Tensor) -> Tensor:
        return moment(Z, Z).square().sum() / 2 - (Z * smoothed).sum(dim=1).mean()

    def loss(self, first: Tensor, second: Tensor) -> Tensor:
        n = len(first)
        first = centred(first)
        second = centred(second)
        positives = (first * second).sum(dim=1)
        all_pairs = n * n * (moment(first, first) * moment(second, second)).sum()
        return (all_pairs - positives.square().sum()) / (2 * n * (n - 1)) - positives.mean()
