"""A small convolutional network."""

from torch import nn

from contextures.neural.networks.base import Network, image_sides
from contextures.runtime.checks import check_count
from contextures.store.registry import saved_as

_LARGEST_GRID = 8  # larger feature maps are pooled to this side, which bounds the dense layer
_FEWEST_FEATURES = 384


@saved_as("LeNet")
class LeNet(Network):
    """A small network for images: two 5 × 5 convolutions and a dense layer.

    Parameters
    ----------
    width : int, default=16
        The channels of the first convolution. The second has twice as many.
    """

    name = "lenet"
    reads_images = True

    def __init__(self, width: int = 16) -> None:
        self.width = width

    def build(self, shape: tuple[int, ...], outputs: int) -> nn.Module:
        channels, *sides = image_sides(shape, 4, "LeNet")
        width = check_count("width", self.width)
        layers: list[nn.Module] = []
        for before, after in ((channels, width), (width, 2 * width)):
            convolution = nn.Conv2d(before, after, 5, padding=2, bias=False)
            layers += [convolution, nn.MaxPool2d(2), nn.BatchNorm2d(after), nn.ReLU()]
        rows, columns = (side // 4 for side in sides)
        if max(rows, columns) > _LARGEST_GRID:
            layers.append(nn.AdaptiveAvgPool2d(_LARGEST_GRID))
            rows = columns = _LARGEST_GRID
        features = max(outputs, _FEWEST_FEATURES)
        dense = nn.Linear(2 * width * rows * columns, features, bias=False)
        return nn.Sequential(*layers, nn.Flatten(), dense, nn.BatchNorm1d(features), nn.ReLU())
