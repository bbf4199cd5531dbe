"""NeuralSVD with joint nesting (Ryu et al., 2024)."""

import torch
from torch import Tensor

from contextures.neural.objectives.base import Objective, centred, moment
from contextures.store.registry import saved_as


@saved_as("NeuralSVD")
class NeuralSVD(Objective):
    """NeuralSVD, the low-rank loss averaged over every prefix of the outputs.

    At its optimum f_l ∝ μ_l and g_l ∝ ν_l, in order, with ‖f_l‖·‖g_l‖ = s_l.
    """

    name = "neural_svd"
    modes = ("pair",)

    def loss(self, first: Tensor, second: Tensor) -> Tensor:
        n, d = first.shape
        f = centred(first)
        g = centred(second)
        prefixes = torch.arange(d, 0, -1, device=f.device) / d
        nesting = torch.minimum(prefixes, prefixes[:, None])
        # A row's own pair is left out of the product, which makes the two moments independent.
        all_pairs = n * n * (nesting * moment(f, f) * moment(g, g)).sum()
        own_pairs = n * (nesting * moment(f * g, f * g)).sum()
        return (all_pairs - own_pairs) / (n * (n - 1)) - 2 * (prefixes * f * g).sum(dim=1).mean()
