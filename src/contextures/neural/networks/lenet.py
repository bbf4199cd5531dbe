"""A small convolutional network."""

from torch import nn

from contextures.neural.networks.base import Network, image_sides
from contextures.runtime.checks import check_count
from contextures.runtime.registry import saved_as


@saved_as("LeNet")
class LeNet(Network):
    """Two 5 × 5 convolutions, of `width` and twice as many channels, and a dense layer."""

    name, reads_images = "lenet", True

    def __init__(self, width: int = 16) -> None:
        self.width = width

    def build(self, shape: tuple[int, ...], outputs: int) -> nn.Module:
        (channels, *sides), width = image_sides(shape, 4, "LeNet"), check_count("width", self.width)
        layers: list[nn.Module] = []
        for before, after in ((channels, width), (width, 2 * width)):
            convolution = nn.Conv2d(before, after, 5, padding=2, bias=False)
            layers += [convolution, nn.MaxPool2d(2), nn.BatchNorm2d(after), nn.ReLU()]
        rows, columns = (side // 4 for side in sides)
        if max(rows, columns) > 8:
            layers.append(nn.AdaptiveAvgPool2d(rows := 8))
            columns = rows
        features = max(outputs, 384)
        dense = nn.Linear(2 * width * rows * columns, features, bias=False)
        return nn.Sequential(*layers, nn.Flatten(), dense, nn.BatchNorm1d(features), nn.ReLU())
