"""A residual network."""

from torch import Tensor, nn

from contextures.neural.networks.base import Network, image_sides
from contextures.runtime.checks import check_count
from contextures.store.registry import saved_as

_BOTTLENECK_EXPANSION = 4


@saved_as("ResNet")
class ResNet(Network):
    """A residual network for images, with three stages of basic blocks.

    Parameters
    ----------
    depth : int, default=1
        The blocks in each stage.
    width : int, default=32
        The channels of the first stage. The others have twice and four times as many.
    """

    name = "resnet"
    reads_images = True

    def __init__(self, depth: int = 1, width: int = 32) -> None:
        self.depth = depth
        self.width = width

    def build(self, shape: tuple[int, ...], outputs: int) -> nn.Module:
        channels = image_sides(shape, 8, "ResNet")[0]
        width = check_count("width", self.width)
        layers = [convolution(channels, width, 4, 2), nn.ReLU()]
        for stage in range(3):
            before = width
            width *= 2 if stage else 1
            for block in range(check_count("depth", self.depth, 1, 50)):
                stride = 2 if stage and not block else 1
                layers.append(Block(width if block else before, width, stride, is_bottleneck=False))
        last = convolution(width, max(outputs, 384), 1)
        return nn.Sequential(*layers, last, nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten())


def convolution(before: int, after: int, size: int, stride: int = 1) -> nn.Module:
    layer = nn.Conv2d(before, after, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(after))


class Block(nn.Module):
    def __init__(self, before: int, inner: int, stride: int, is_bottleneck: bool) -> None:
        super().__init__()
        if is_bottleneck:
            self.width = _BOTTLENECK_EXPANSION * inner
            first = [convolution(before, inner, 1), nn.ReLU(), convolution(inner, inner, 3, stride)]
            last = convolution(inner, self.width, 1)
        else:
            self.width = inner
            first = [convolution(before, inner, 3, stride)]
            last = convolution(inner, inner, 3)
        self.body = nn.Sequential(*first, nn.ReLU(), last)
        keeps_shape = before == self.width and stride == 1
        self.skip = nn.Identity() if keeps_shape else convolution(before, self.width, 1, stride)

    def forward(self, images: Tensor) -> Tensor:
        return (self.body(images) + self.skip(images)).relu()
