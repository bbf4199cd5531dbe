"""Learning the contexture of the labels with all the layers of a known model of text.

In each batch, the cosines of all pairs of texts are drawn towards the likeness of their labels.
So one pass through the network serves every pair.
"""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from contextures.neural.tensors import current_device, has_bfloat16, tensor
from contextures.pretrained.catalogue import KnownModel
from contextures.runtime.deadline import stop_if_late
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array

_RATE = 2e-4
_WARMING_SHARE = 0.2  # of the steps, over which the rate rises. It then falls to zero
_TEXTS_AT_ONCE = 32  # without gradients
_SLOWNESS_OF_FLOAT32 = 2.2  # over bfloat16, on a processor that has both
_LAYERS = "encoder.layer."

#: A text's tokens, between its marks of start and end.
Piece = Sequence[int]
Weights = dict[str, Tensor]


class Bert:
    """A known model in torch. It has no state that training changes, so threads may share it."""

    def __init__(self, model: KnownModel) -> None:
        self.config = model.settings()
        self.device = current_device()
        self.weights = {
            name: tensor(weight, self.device) for name, weight in model.weights().items()
        }

    def tuned(
        self, pieces: Sequence[Piece], batches: Sequence[Array], likeness: Callable[[Array], Array]
    ) -> Weights:
        """Take a step on each batch of places among the `pieces`, and return the layers' weights.

        `likeness` takes a batch, and returns the cosines that its pairs of texts should have.
        """
        with _one_thread(), torch.enable_grad():
            layers = {
                name: weight.clone()
                for name, weight in self.weights.items()
                if name.startswith(_LAYERS)
            }
            working = self._working_copy(layers)
            for name, weight in layers.items():
                weight.grad = torch.empty_like(weight)
                working[name].requires_grad_()
            optimiser = torch.optim.Adam(layers.values(), fused=True)
            for batch, rate in zip(batches, _rates(len(batches)), strict=True):
                stop_if_late()
                vectors = self._vectors(working, [pieces[at] for at in batch])
                loss = functional.mse_loss(vectors @ vectors.T, vectors.new_tensor(likeness(batch)))
                gradients = torch.autograd.grad(loss, list(working.values()))
                _copy(gradients, [weight.grad for weight in layers.values()])
                optimiser.param_groups[0]["lr"] = rate
                optimiser.step()
                _copy(layers.values(), working.values())
        return {name: weight.detach() for name, weight in layers.items()}

    def _working_copy(self, layers: Weights) -> Weights:
        """The linear layers work in bfloat16 if the device has it. Steps are too fine for that."""
        fast = torch.bfloat16 if has_bfloat16(self.device) else torch.float32
        return {
            name: weight.to(torch.float32 if "LayerNorm" in name else fast, copy=True)
            for name, weight in layers.items()
        }

    def vectors(self, layers: Weights, pieces: Sequence[Piece]) -> Array:
        """Return each piece's vector of unit length, under the tuned `layers`."""
        with _one_thread(), torch.no_grad():
            working = self._working_copy(layers)
            chunks = [pieces[at] for at in blocks(len(pieces), _TEXTS_AT_ONCE)]
            return torch.cat([self._vectors(working, chunk) for chunk in chunks]).cpu().numpy()

    def changes(self, layers: Weights) -> dict[str, Array]:
        """Return how far each of the tuned weights has moved."""
        with _one_thread():
            return {name: (layers[name] - self.weights[name]).cpu().numpy() for name in layers}

    def _vectors(self, layers: Weights, pieces: Sequence[Piece]) -> Tensor:
        """The tokens of all pieces stand in one row. Only attention needs them padded."""
        lengths = torch.tensor([len(piece) for piece in pieces], device=self.device)
        is_token = torch.arange(int(lengths.max()), device=self.device) < lengths[:, None]
        owners, positions = is_token.nonzero().T
        tokens = torch.tensor([token for piece in pieces for token in piece], device=self.device)
        states = self._embedded(tokens, positions)
        for number in range(self.config["num_hidden_layers"]):
            states = self._layer(layers, f"{_LAYERS}{number}", states, is_token)
        sums = states.new_zeros(len(pieces), states.shape[1]).index_add(0, owners, states)
        return functional.normalize(sums)

    def _embedded(self, tokens: Tensor, positions: Tensor) -> Tensor:
        of_words = self.weights["embeddings.word_embeddings.weight"][tokens]
        of_positions = self.weights["embeddings.position_embeddings.weight"][positions]
        of_first_type = self.weights["embeddings.token_type_embeddings.weight"][0]
        embedded = of_words + of_positions + of_first_type
        return self._normalised(self.weights, "embeddings.LayerNorm", embedded)

    def _layer(self, weights: Weights, layer: str, states: Tensor, is_token: Tensor) -> Tensor:
        attended = self._attention(weights, f"{layer}.attention.self", states, is_token)
        states = states + _linear(weights, f"{layer}.attention.output.dense", attended)
        states = self._normalised(weights, f"{layer}.attention.output.LayerNorm", states)
        hidden = functional.gelu(_linear(weights, f"{layer}.intermediate.dense", states))
        states = states + _linear(weights, f"{layer}.output.dense", hidden)
        return self._normalised(weights, f"{layer}.output.LayerNorm", states)

    def _attention(self, weights: Weights, part: str, states: Tensor, is_token: Tensor) -> Tensor:
        places = is_token.flatten().nonzero()[:, 0]
        n_heads = self.config["num_attention_heads"]

        def by_head(role: str) -> Tensor:
            projected = _linear(weights, f"{part}.{role}", states).float()
            padded = projected.new_zeros(is_token.numel(), projected.shape[1])
            padded = padded.index_copy(0, places, projected)
            return padded.view(*is_token.shape, n_heads, -1).transpose(1, 2)

        # On a processor, torch's fused attention takes several times as long for short texts.
        queries, keys, values = map(by_head, ("query", "key", "value"))
        scores = queries @ keys.transpose(2, 3) / math.sqrt(keys.shape[-1])
        shares = scores.masked_fill(~is_token[:, None, None], -math.inf).softmax(dim=-1)
        attended = (shares @ values).transpose(1, 2)
        return attended.reshape(is_token.numel(), -1).index_select(0, places)

    def _normalised(self, weights: Weights, part: str, states: Tensor) -> Tensor:
        gain, bias = weights[f"{part}.weight"], weights[f"{part}.bias"]
        return functional.layer_norm(states, gain.shape, gain, bias, self.config["layer_norm_eps"])


def slowness() -> float:
    """Return how many times as long training takes here as on a processor with bfloat16."""
    return 1.0 if has_bfloat16(current_device()) else _SLOWNESS_OF_FLOAT32


def _linear(weights: Weights, part: str, states: Tensor) -> Tensor:
    matrix, bias = weights[f"{part}.weight"], weights[f"{part}.bias"]
    return functional.linear(states.to(matrix.dtype), matrix, bias)


def _copy(sources: Iterable[Tensor], places: Iterable[Any]) -> None:
    with torch.no_grad():
        for source, place in zip(sources, places, strict=True):
            place.copy_(source)


def _rates(n_steps: int) -> list[float]:
    middles = (np.arange(n_steps) + 0.5) / n_steps
    return np.interp(middles, [0, _WARMING_SHARE, 1], [0, _RATE, 0]).tolist()


class _OneThread:
    """Holds torch to one thread in each of ours, which train the folds side by side.

    So the weights do not depend on the number of threads.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.n_inside = 0
        self.threads_before = 1

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self.lock:
            threads = torch.get_num_threads()  # a new thread takes on the last number that was set
            if not self.n_inside:
                self.threads_before = threads
            self.n_inside += 1
            torch.set_num_threads(1)
        try:
            yield
        finally:
            with self.lock:
                self.n_inside -= 1
                torch.set_num_threads(self.threads_before)


_one_thread = _OneThread()
