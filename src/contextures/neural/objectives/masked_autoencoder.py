"""The masked autoencoder (He and others, 2022)."""

from torch import Tensor, nn

from contextures.neural.objectives.base import Objective
from contextures.runtime.checks import check_count
from contextures.store.registry import saved_as

_UNCHANGED = 1e-4  # deviations; a cell that moved by less was only rounded


@saved_as("MaskedAutoencoder")
class MaskedAutoencoder(Objective):
    """Reconstruction of only the hidden cells or patches, by a decoder with layers of its own.

    Use it with `PatchMask` or `Mask`. At the optimum the decoder gives E[X | A] on what was hidden.
    The decoder is not linear, so no theorem says what the encoder spans. Unlike the paper's, it
    reads one vector for the whole input, and not one for each patch.

    Parameters
    ----------
    width : int, default=512
        The width of the decoder's hidden layers.
    depth : int, default=2
        Their number.
    """

    name = "masked_autoencoder"
    modes = ("reconstruct",)
    _has_linear_decoder = False

    def __init__(self, width: int = 512, depth: int = 2) -> None:
        self.width = width
        self.depth = depth

    def _decoder(self, features: int, outputs: int) -> nn.Module:
        width = check_count("width", self.width, 1, 8192)
        layers: list[nn.Module] = []
        for _ in range(check_count("depth", self.depth, 1, 50)):
            layers += [nn.Linear(width if layers else features, width), nn.GELU()]
        return nn.Sequential(*layers, nn.Linear(width, outputs))

    def _reconstruction_loss(self, predictions: Tensor, rows: Tensor, views: Tensor) -> Tensor:
        is_hidden = (views - rows).abs() > _UNCHANGED
        return self.loss(predictions[:, 0][is_hidden], rows[is_hidden])

    def loss(self, first: Tensor, second: Tensor) -> Tensor:
        """Both hold only the hidden cells, of which there may be none."""
        return (first - second).square().sum() / max(second.numel(), 1)
