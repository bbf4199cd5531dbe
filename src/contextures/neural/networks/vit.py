"""A small vision transformer."""

import torch
from torch import Tensor, nn

from contextures.neural.networks.base import Network, image_sides
from contextures.runtime.checks import check_count
from contextures.store.registry import saved_as


@saved_as("ViT")
class ViT(Network):
    """A small vision transformer.

    Parameters
    ----------
    depth : int, default=4
        The number of transformer blocks.
    heads : int, default=3
        The attention heads in a block, each 32 wide.
    patch : int, default=4
        The side of a square patch, in pixels.
    """

    name = "vit"
    reads_images = True

    def __init__(self, depth: int = 4, heads: int = 3, patch: int = 4) -> None:
        self.depth = depth
        self.heads = heads
        self.patch = patch

    def build(self, shape: tuple[int, ...], outputs: int) -> nn.Module:
        patch = check_count("patch", self.patch)
        heads = check_count("heads", self.heads)
        (channels, rows, columns) = image_sides(shape, patch, "ViT")
        width = 32 * heads
        blocks = (
            nn.TransformerEncoderLayer(
                width, heads, 2 * width, 0.0, "gelu", batch_first=True, norm_first=True
            )
            for _ in range(check_count("depth", self.depth, 1, 50))
        )
        return nn.Sequential(
            nn.Conv2d(channels, width, patch, patch),
            _Tokens((rows // patch) * (columns // patch), width),
            *blocks,
            nn.LayerNorm(width),
            nn.Linear(width, max(outputs, 256)),
            nn.GELU(),
            _Mean(),
        )


class _Tokens(nn.Module):
    def __init__(self, count: int, width: int) -> None:
        super().__init__()
        self.positions = nn.Parameter(0.2 * torch.randn(count, width))

    def forward(self, patches: Tensor) -> Tensor:
        return patches.flatten(2).transpose(1, 2) + self.positions


class _Mean(nn.Module):
    def forward(self, tokens: Tensor) -> Tensor:
        return tokens.mean(dim=1)
