"""The parts of a transformer, as operations of a graph."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from contextures.pretrained.graph import Graph
from contextures.runtime.types import Array

#: Arrays by the names that the library transformers gives them.
Weights = Mapping[str, Array]


@dataclass(frozen=True)
class Parts:
    """Adds a transformer's parts to a `graph`. Each part is named as its `weights` are."""

    graph: Graph
    config: dict[str, Any]
    weights: Weights

    def _pair(self, part: str) -> tuple[Array, Array]:
        matrix, bias = (self.weights[f"{part}.{kind}"] for kind in ("weight", "bias"))
        return np.asarray(matrix, np.float32), np.asarray(bias, np.float32)

    def normalised(self, states: str, part: str) -> str:
        epsilon = self.config["layer_norm_eps"]
        return self.graph.apply("LayerNormalization", states, *self._pair(part), epsilon=epsilon)

    def attention(self, states: str, part: str) -> str:
        """Let every position attend to all. No batch is padded, so there is no mask."""
        pairs = [self._pair(f"{part}.{role}") for role in ("query", "key", "value")]
        matrices, biases = zip(*pairs, strict=True)
        projected = self.graph.products(states, *matrices)
        n_heads = self.config["num_attention_heads"]
        return self.graph.apply(
            "MultiHeadAttention", *projected, np.concatenate(biases), num_heads=n_heads
        )

    def activated(self, states: str, part: str) -> str:
        """A linear layer, and GELU."""
        matrix, bias = self._pair(part)
        return self.graph.apply("BiasGelu", *self.graph.products(states, matrix), bias)

    def added(self, earlier: str, states: str, part: str, gain: Array | float = 1.0) -> str:
        """Add a linear layer of the `states`, times a `gain`, to the `earlier` ones."""
        matrix, bias = self._pair(part)
        (product,) = self.graph.products(states, (matrix.T * gain).T)
        return self.graph.apply("Add", earlier, self.graph.apply("Add", product, bias * gain))
