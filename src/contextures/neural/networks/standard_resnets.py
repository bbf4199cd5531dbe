"""ResNet-18 and ResNet-50 (He, Zhang, Ren and Sun, 2016)."""

from typing import ClassVar

from torch import nn

from contextures.neural.networks.base import Network, image_sides
from contextures.neural.networks.resnet import Block, convolution
from contextures.store.registry import saved_as

_STAGE_WIDTHS = (64, 128, 256, 512)
# The usual stem shrinks each side four times. Up to this size, it is one 3 × 3 layer, as for CIFAR.
_LONGEST_SMALL_SIDE = 64


class _StandardResNet(Network):
    reads_images = True
    _blocks: ClassVar[tuple[int, ...]]
    _has_bottlenecks: ClassVar[bool]

    def build(self, shape: tuple[int, ...], outputs: int) -> nn.Module:
        channels, *sides = image_sides(shape, 8, type(self).__name__)
        width = _STAGE_WIDTHS[0]
        layers = [convolution(channels, width, 3), nn.ReLU()]
        if max(sides) > _LONGEST_SMALL_SIDE:
            layers = [convolution(channels, width, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
        for stage, (inner, count) in enumerate(zip(_STAGE_WIDTHS, self._blocks, strict=True)):
            for number in range(count):
                stride = 2 if stage and not number else 1
                block = Block(width, inner, stride, self._has_bottlenecks)
                layers.append(block)
                width = block.width
        if outputs > width:
            layers += [convolution(width, outputs, 1), nn.ReLU()]
        return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())


@saved_as("ResNet18")
class ResNet18(_StandardResNet):
    """ResNet-18, with fresh weights and 512 features. It wants a GPU."""

    name = "resnet18"
    _blocks = (2, 2, 2, 2)
    _has_bottlenecks = False


@saved_as("ResNet50")
class ResNet50(_StandardResNet):
    """ResNet-50, with fresh weights and 2,048 features. It wants a GPU."""

    name = "resnet50"
    _blocks = (3, 4, 6, 3)
    _has_bottlenecks = True
