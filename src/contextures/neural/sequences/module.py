"""A sequence network, while it trains and after."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from contextures.core.maps import RowMap
from contextures.core.sequences import PreparedSequences
from contextures.neural.sequences.frames import Frames
from contextures.neural.tensors import HoldsModule, current_device, load_weights
from contextures.runtime.types import Array
from contextures.store.registry import saved_as

# These bound the memory of one pass through a trained network.
CHUNK_FRAMES = 512  # of one sequence
_BATCH_FRAMES = 4096
_BATCH_ITEMS = 128

# By default, a series is cut into about this many frames, of at most this many steps.
_FRAMES_PER_SERIES = 32
_MOST_HOP = 8


@saved_as("Layout")
@dataclass(frozen=True)
class Layout:
    """What a network reads: the shape of a step (or of an image), and the steps in a frame."""

    domain: str
    shape: tuple[int, ...]
    rate: int | None
    hop: int
    #: Whether the paper's network reads images in grey, as it does in the paper.
    may_drop_colour: bool

    @classmethod
    def of(cls, data: PreparedSequences) -> "Layout":
        """A series gets about 32 frames, unless each of its steps is a row."""
        usual = int(np.median([len(item) for item in data.items]))
        hop = 1
        if data.steps is None:
            hop = min(max(usual // _FRAMES_PER_SERIES, 1), _MOST_HOP)
        shape = data.items[0].shape
        if data.domain != "images":
            shape = shape[1:]  # the first axis is time
        return cls(data.domain, shape, data.rate, hop, may_drop_colour=True)


class SequenceNetwork(nn.Module):
    """Gives each frame's context c and its own code z side by side.

    A sentence's features are its code alone, so that they do not depend on its neighbours.
    """

    def __init__(self, layout: Layout, frames: Frames, causal: nn.Module, width: int) -> None:
        super().__init__()
        self.frames = frames
        self.causal = causal
        self.width = width
        self.domain = layout.domain
        self.kept = slice(width if layout.domain == "text" else 0, width + frames.width)
        self.register_buffer("centre", torch.zeros(layout.shape[-1]))
        self.register_buffer("unit", torch.ones(layout.shape[-1]))

    def calibrate(self, items: list[Array]) -> None:
        if self.domain != "text":
            some = [item[:: 1 + len(item) // 2000] for item in items[:: 1 + len(items) // 500]]
            values = np.concatenate(some, dtype=np.float64).reshape(-1, len(self.unit))
            self.centre.copy_(torch.from_numpy(values.mean(axis=0)))
            self.unit.copy_(torch.from_numpy(np.where(np.ptp(values, 0) > 0, values.std(0), 1)))

    def forward(self, inputs: Tensor) -> Tensor:
        return self.stream(inputs, 0, None)[0]

    def stream(self, inputs: Tensor, lead: int, state: Any) -> tuple[Tensor, Any]:
        """The first `lead` frames were in the chunk before, and are here only to be seen."""
        read, codes = self.frames.both((inputs - self.centre) / self.unit)
        contexts, state = self.causal(read[:, lead:], state)
        return torch.cat([contexts, codes[:, lead:]], dim=3), state


@saved_as("SequenceMap")
@dataclass(frozen=True, eq=False)
class SequenceMap(HoldsModule, RowMap):
    """A trained network's features, at a row's step or averaged over a row's sequence.

    It runs in float64, so that neither a batch nor a chunk shows in its rounding.
    """

    network: Any
    layout: Layout
    weights: dict[str, Array]

    def new_module(self) -> SequenceNetwork:
        return load_weights(lambda: self.network.module(self.layout), self.weights).double()

    # A network on sequences is only ever given prepared sequences, never a matrix of rows.
    def __call__(self, X: PreparedSequences) -> Array:  # type: ignore[override]
        module = self.module_on(current_device())
        counts = np.array([module.frames.count(item) for item in X.items])
        by_frame = X.steps is not None or not X.pooled
        starts = counts.cumsum() - counts
        width = module.kept.stop - module.kept.start
        out = np.zeros((counts.sum() if by_frame else len(counts), width))
        for item, start, features in self._chunks(X.items, counts):
            if by_frame:
                out[starts[item] + start :][: len(features)] = features
            else:
                out[item] += features.sum(axis=0) / counts[item]
        return out if X.steps is None else out[starts[X.steps[:, 0]] + X.steps[:, 1]]

    def _chunks(self, items: list[Array], counts: Array) -> Iterator[tuple[int, int, Array]]:
        """An item's number, a frame's number in it, and the features from that frame on."""
        device = current_device()
        order = np.argsort(-counts, kind="stable")
        module = self.module_on(device)
        while len(order):
            longest = int(counts[order[0]])
            state = None
            size = max(1, min(_BATCH_FRAMES // min(longest, CHUNK_FRAMES), _BATCH_ITEMS))
            # Items under half as long as the longest would be mostly padding, so they wait.
            size = min(size, int((2 * counts[order[:size]] >= longest).sum()))
            batch = order[:size]
            order = order[size:]
            for start in range(0, longest, CHUNK_FRAMES):
                lead = min(start, module.frames.reach)
                count = min(CHUNK_FRAMES, longest - start)
                chosen = [items[i] for i in batch]
                first = np.full(size, start - lead)
                inputs = torch.from_numpy(module.frames.cut(chosen, first, lead + count))
                with torch.no_grad():
                    features, state = module.stream(inputs.to(device, torch.float64), lead, state)
                found = features[..., module.kept].mean(dim=2).cpu().numpy()
                for item, own in zip(batch, found, strict=True):
                    yield item, start, own[: max(0, counts[item] - start)]
