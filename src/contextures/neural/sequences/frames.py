"""Encoders from a stretch of input to frames, of shape (batch, time, lanes, width).

Lanes are the columns of an image's grid of patches; other domains have one. No frame depends on
later input or on the rest of its batch.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from contextures.data.signals.summaries import FRAME_SECONDS, WINDOW_SECONDS, mel_points
from contextures.runtime.types import Array

# The paper cuts 256 pixels from 300, and 60 from each patch of 64.
_ENLARGEMENT = 300 / 256
_JITTER_SHARE = 4 / 64


class Frames(nn.Module):
    """A frame is `hop` steps of input, and also sees the `reach` frames before it."""

    width: int
    hop = 1
    reach = 0
    skipped = 0  # frames after the present that are not worth predicting

    def count(self, item: Array) -> int:
        return max(1, len(item) // self.hop)

    def both(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The frames that the causal model reads, and those that it predicts."""
        codes = self(inputs)
        return codes, codes

    def prime(self, items: list[Array]) -> None:
        """Learn what needs no gradient, before the first step."""

    def cut(self, items: list[Array], starts: Array, count: int) -> Array:
        """The input of `count` frames from each start, with zeros past an item's end."""
        out = np.zeros((len(items), count * self.hop, *items[0].shape[1:]), np.float32)
        for row, item, start in zip(out, items, starts * self.hop, strict=True):
            part = item[start : start + len(row)]
            row[: len(part)] = part
        return out


def _perceptron(inputs: int, hidden: int, width: int) -> nn.Module:
    first = nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, hidden), nn.GELU()
    return nn.Sequential(*first, nn.Linear(hidden, width), nn.LayerNorm(width))


class Filters(Frames):
    """A strided convolution on the waveform that starts as band-pass filters, the logarithm of
    their energy, and three layers on each frame.

    In training, the past and the future each pass through a random equaliser and noise, so that
    the microphone does not give the answer away (after Kharitonov and others, 2021).
    """

    def __init__(self, rate: int, width: int, bands: int = 32) -> None:
        super().__init__()
        self.width = width
        self.hop = round(FRAME_SECONDS * rate)
        self.reach = 2
        size = round(WINDOW_SECONDS * rate)
        edges = mel_points(rate, bands + 2)
        seconds = (np.arange(size) - (size - 1) / 2) / rate
        envelopes = np.exp(-2 * np.outer(edges[2:] - edges[:-2], seconds) ** 2) * np.hamming(size)
        waves = envelopes * np.exp(2j * np.pi * np.outer(edges[1:-1], seconds))
        waves /= np.linalg.norm(waves, axis=1, keepdims=True)
        self.register_buffer("start", torch.tensor(np.vstack([waves.real, waves.imag])).float())
        self.change = nn.Parameter(torch.zeros(2 * bands, size))
        self.layers = _perceptron(bands, 2 * width, width)

    def forward(self, sound: Tensor) -> Tensor:
        return self._codes(self._energy(sound))

    def both(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        if not self.training:
            return super().both(inputs)
        energy = self._energy(inputs)
        return self._codes(_coloured(energy)), self._codes(_coloured(energy))

    def _energy(self, sound: Tensor) -> Tensor:
        size = self.change.shape[1]
        windows = functional.pad(sound[..., 0], (size - self.hop, 0)).unfold(1, size, self.hop)
        # The filters are tiny beside other weights, so they must move more slowly.
        filters = self.start + 0.002 * self.change
        with torch.autocast(sound.device.type, enabled=False):  # bfloat16 would drown quiet bands
            energy = (windows @ filters.T).square()
        return energy.unflatten(2, (2, -1)).sum(dim=2)

    def _codes(self, energy: Tensor) -> Tensor:
        return self.layers(((energy + 1e-6).log() + 5) / 3)[:, :, None]


def _coloured(energy: Tensor) -> Tensor:
    """For each sequence a gain of about ±9 dB, a smooth curve over the bands, and a noise floor."""
    depths = energy.new_tensor([2, 1, 0.7, 0.5, 0.5])
    waves = torch.outer(torch.arange(5.0), torch.linspace(0, torch.pi, energy.shape[2])).cos()
    curve = (torch.randn(len(energy), 1, 5).to(energy) * depths) @ waves.to(energy)
    floor = (10 * torch.rand_like(energy[:, :1, :1]) - 14).exp() * torch.rand_like(energy)
    return energy * (curve + 0.3 * torch.randn_like(energy)).exp() + floor


class Convolutions(Frames):
    """The paper's five strided convolutions."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.hop = 160
        self.reach = 2
        layers: list[nn.Module] = []
        for size, stride in zip((10, 8, 4, 4, 4), (5, 4, 2, 2, 2), strict=True):
            convolution = nn.Conv1d(width if layers else channels, width, size, stride)
            layers += [nn.ZeroPad1d((size - stride, 0)), convolution, nn.ReLU()]
        self.layers = nn.Sequential(*layers)

    def forward(self, sound: Tensor) -> Tensor:
        return self.layers(sound.mT).mT[:, :, None]


class Strides(Frames):
    """A convolution whose frames do not overlap, so that none gives the next away."""

    def __init__(self, channels: int, width: int, hop: int) -> None:
        super().__init__()
        self.width = width
        self.hop = hop
        self.layers = _perceptron(channels * hop, 2 * width, width)

    def forward(self, series: Tensor) -> Tensor:
        return self.layers(series.reshape(len(series), -1, 1, self.hop * series.shape[2]))


class Patches(Frames):
    """Each of a grid of patches that overlap by half, on its own. Time runs down the rows.

    With `deep`, it has the paper's encoder, and in training the paper's augmentations.
    """

    def __init__(self, shape: tuple[int, ...], width: int, deep: bool, greys: bool) -> None:
        super().__init__()
        self.greys = greys
        self.width = width
        self.stride = math.ceil(max(shape[:2]) / 8)
        self.reach = 1
        self.skipped = 1  # half of the next row's pixels have been read, which gives it away
        self.rows = shape[0] // self.stride - 1
        size = shape[2] * 4 * self.stride**2
        self.layers = _resnet_101(shape[2]) if deep else _perceptron(size, 2 * width, width)
        self.deep = deep

    def count(self, item: Array) -> int:
        return self.rows

    def cut(self, items: list[Array], starts: Array, count: int) -> Array:
        return np.array(items, np.float32)

    def forward(self, images: Tensor) -> Tensor:
        is_augmented = self.deep and self.training
        if self.greys:
            images = images.mean(dim=3, keepdim=True).expand_as(images)
        if is_augmented:
            images = _cropped_and_flipped(images)
        size = 2 * self.stride
        grid = images.unfold(1, size, self.stride).unfold(2, size, self.stride)
        patches = grid.flatten(0, 2)
        if is_augmented:
            patches = _jittered(patches)
        return self.layers(patches if self.deep else patches.flatten(1)).view(*grid.shape[:3], -1)


def _cropped_and_flipped(images: Tensor) -> Tensor:
    """Enlarge each image, cut its own size from a random place, and flip half of them."""
    height, width = images.shape[1:3]
    larger = [round(_ENLARGEMENT * side) for side in (height, width)]
    enlarged = functional.interpolate(images.movedim(3, 1), larger, mode="bilinear").movedim(1, 3)
    tops = torch.randint(larger[0] - height + 1, (len(images),)).tolist()
    lefts = torch.randint(larger[1] - width + 1, (len(images),)).tolist()
    corners = zip(enlarged, tops, lefts, strict=True)
    crops = torch.stack([image[y : y + height, x : x + width] for image, y, x in corners])
    is_flipped = (torch.rand(len(images), 1, 1, 1) < 0.5).to(images.device)
    return torch.where(is_flipped, crops.flip(2), crops)


def _jittered(patches: Tensor) -> Tensor:
    """Cut a little from each patch at random, and pad it again, so that no edge is a clue."""
    count, _, size, _ = patches.shape
    lost = max(1, round(_JITTER_SHARE * size))
    kept = size - lost
    crops = patches.unfold(2, kept, 1).unfold(3, kept, 1)
    tops, lefts = torch.randint(lost + 1, (2, count))
    return functional.pad(
        crops[torch.arange(count), :, tops, lefts], 2 * (lost // 2, lost - lost // 2)
    )


class _Bottleneck(nn.Module):
    def __init__(self, before: int, inner: int, stride: int) -> None:
        super().__init__()
        shapes = (before, inner, 1), (inner, inner, 3, stride, 1), (inner, 4 * inner, 1)
        self.body = nn.Sequential(*(m for s in shapes for m in (nn.ReLU(), nn.Conv2d(*s))))
        same = before == 4 * inner
        self.skip = nn.Identity() if same else nn.Conv2d(before, 4 * inner, 1, stride)

    def forward(self, images: Tensor) -> Tensor:
        return self.skip(images) + self.body(images)


def _resnet_101(channels: int) -> nn.Module:
    """ResNet-v2-101 up to its third stage, without batch normalisation, pooled to 1,024."""
    layers = [nn.Conv2d(channels, 64, 7, 2, 3), nn.MaxPool2d(3, 2, 1)]
    before = 64
    for inner, count in ((64, 3), (128, 4), (256, 23)):
        for block in range(count):
            layers.append(_Bottleneck(before, inner, 2 if inner > 64 and not block else 1))
            before = 4 * inner
    return nn.Sequential(*layers, nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten())
