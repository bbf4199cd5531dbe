"""A residual perceptron for tables."""

import math

import torch
from torch import Tensor, nn

from contextures.neural.networks.base import Network
from contextures.runtime.checks import check_count, check_positive
from contextures.store.registry import saved_as


@saved_as("MLP")
class MLP(Network):
    """A perceptron for rows: a sine layer, residual GELU layers, and a linear layer.

    The sines let it fit the fine detail of high components, on which tanh networks stall.

    Parameters
    ----------
    width : int, default=256
        The units in each hidden layer.
    depth : int, default=3
        The number of residual layers.
    frequency : float, default=2.0
        The standard deviation of the sines' phases at the start.
    """

    name = "mlp"

    def __init__(self, width: int = 256, depth: int = 3, frequency: float = 2.0) -> None:
        self.width = width
        self.depth = depth
        self.frequency = frequency

    def build(self, shape: tuple[int, ...], outputs: int) -> nn.Module:
        width = check_count("width", self.width)
        depth = check_count("depth", self.depth, 0, 100)
        return _Perceptron(
            math.prod(shape), width, depth, outputs, check_positive("frequency", self.frequency)
        )


class _Perceptron(nn.Module):
    def __init__(self, inputs: int, width: int, depth: int, outputs: int, frequency: float) -> None:
        super().__init__()
        self.first = nn.Linear(inputs, width)
        self.last = nn.Linear(width, outputs)
        self.hidden = nn.ModuleList(nn.Linear(width, width) for _ in range(depth))
        nn.init.normal_(self.first.weight, std=frequency / math.sqrt(inputs))
        nn.init.uniform_(self.first.bias, -math.pi, math.pi)

    def forward(self, rows: Tensor) -> Tensor:
        state = torch.sin(self.first(rows.flatten(1)))
        for layer in self.hidden:
            state = state + nn.functional.gelu(layer(state))
        return self.last(state)
