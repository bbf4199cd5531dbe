"""Causal models: from frames (batch, time, lanes, width) to a summary of the past at each.

Each takes and returns a state, so that a long sequence can pass in chunks.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class Recurrent(nn.Module):
    def __init__(self, cell: Any, inputs: int, width: int, grid: bool) -> None:
        super().__init__()
        self.cell = cell(inputs, width, batch_first=True)

    def forward(self, frames: Tensor, state: Any) -> tuple[Tensor, Any]:
        out, state = self.cell(frames.transpose(1, 2).flatten(0, 1), state)
        return out.unflatten(0, (len(frames), -1)).transpose(1, 2), state


class _Windowed(nn.Module):
    """A model that looks back `memory` frames. Its state is those frames."""

    memory: int

    def whole(self, frames: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, frames: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor]:
        joined = frames if state is None else torch.cat([state, frames], dim=1)
        return self.whole(joined)[:, -frames.shape[1] :], joined[:, -self.memory :]


class MaskedConvolution(_Windowed):
    """Residual layers that see a frame and one before it, and on a grid the lanes beside them."""

    def __init__(self, inputs: int, width: int, grid: bool) -> None:
        super().__init__()
        self.dilations = (1, 2) if grid else (1, 2, 4, 8, 16)
        self.memory = sum(self.dilations)
        self.first = nn.Linear(inputs, width)
        self.layers = nn.ModuleList(
            nn.Conv2d(width, width, (2, 3 if grid else 1), padding=(0, int(grid)), dilation=(d, 1))
            for d in self.dilations
        )

    def whole(self, frames: Tensor) -> Tensor:
        state = self.first(frames).permute(0, 3, 1, 2)
        for layer, dilation in zip(self.layers, self.dilations, strict=True):
            state = state + functional.gelu(layer(functional.pad(state, (0, 0, dilation, 0))))
        return functional.layer_norm(state.permute(0, 2, 3, 1), state.shape[1:2])


class Transformer(_Windowed):
    """Two layers that attend to the last 32 frames, with a bias for the nearer ones."""

    heads = 4
    span = 32

    def __init__(self, inputs: int, width: int, grid: bool) -> None:
        super().__init__()
        self.memory = 2 * self.span
        self.first = nn.Linear(inputs, width)
        self.queries = nn.ModuleList(_normed(width, 3 * 32 * self.heads) for _ in range(2))
        self.answers = nn.ModuleList(nn.Linear(32 * self.heads, width) for _ in range(2))
        self.thoughts = nn.ModuleList(
            nn.Sequential(_normed(width, width), nn.GELU(), nn.Linear(width, width))
            for _ in range(2)
        )

    def whole(self, frames: Tensor) -> Tensor:
        state = self.first(frames).transpose(1, 2).flatten(0, 1)
        time = torch.arange(state.shape[1], device=state.device)
        age = time[:, None] - time
        slopes = 0.25 ** torch.arange(self.heads, device=state.device)
        bias = (-slopes[:, None, None] * age).masked_fill((age < 0) | (age > self.span), -torch.inf)
        for query, answer, thought in zip(self.queries, self.answers, self.thoughts, strict=True):
            q, k, v = query(state).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
            found = functional.scaled_dot_product_attention(q, k, v, bias.to(q.dtype))
            state = state + answer(found.transpose(1, 2).flatten(2))
            state = state + thought(state)
        state = functional.layer_norm(state, state.shape[2:])
        return state.unflatten(0, (len(frames), -1)).transpose(1, 2)


def _normed(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.LayerNorm(inputs), nn.Linear(inputs, outputs))


CAUSAL: dict[str, Callable[[int, int, bool], nn.Module]] = {
    "gru": partial(Recurrent, nn.GRU),
    "lstm": partial(Recurrent, nn.LSTM),
    "convolution": MaskedConvolution,
    "transformer": Transformer,
}
