"""Going on with the labels from a pretrained text model. Only its last layers move."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from contextures.core.labels import EncodedLabels
from contextures.core.maps import RowMap, affine
from contextures.core.texts import WithWords
from contextures.data.pretrained.in_torch import TorchEmbedder
from contextures.neural.fine_tuning import Tuning, tuned_head
from contextures.neural.pretrained import batches
from contextures.neural.tensors import current_device, moved, tensor, torch_scope, torch_threads
from contextures.runtime.advice import (
    in_lines,
    retry,
)
from contextures.runtime.errors import InputError
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array
from contextures.store.registry import saved_as

_TUNED_LAYERS = 2  # their weights are saved with the model
_RATE = 2e-4
_LIBRARY_BATCH = 32  # texts, as sentence-transformers takes them itself
_LAYER = re.compile(r".*?\.\d+\.")  # a weight's name up to the number of its layer


@saved_as("TunedText")
@dataclass(frozen=True, eq=False)
class TunedText(RowMap):
    """The pooled output of the `embedder`'s model, with some of its `weights` replaced."""

    embedder: TorchEmbedder
    weights: dict[str, Array]

    def __call__(self, X: Any) -> Array:
        if X.texts is None:
            raise InputError("The model was fine-tuned on its texts. Give those, not vectors.")
        with torch_threads(), torch.no_grad():
            weights = {name: tensor(each, current_device()) for name, each in self.weights.items()}
            return _features(self.embedder, weights, X.texts).cpu().numpy().astype(np.float64)


def of_text(embedder: TorchEmbedder, rows: WithWords, labels: EncodedLabels, seed: int) -> RowMap:
    """Fine-tune on the texts of `rows`, and return the function that predicts the targets."""
    texts = rows.texts
    assert texts is not None
    with torch_scope(seed):
        network = embedder.checked_encoder().opened(False).network
        if network is None:
            raise InputError(
                in_lines(
                    f"{embedder.encoder.model} is not a single transformer, so it cannot be "
                    "fine-tuned. Choose another model.",
                    retry("Or use it as it is", fine_tune=False),
                )
            )
        named = dict(network.named_parameters())
        layers = list(dict.fromkeys(found[0] for name in named if (found := _LAYER.match(name))))
        weights = {
            name: weight.detach().to(current_device()).clone().requires_grad_()
            for name, weight in named.items()
            if name.startswith(tuple(layers[-_TUNED_LAYERS:]))
        }

        def features(batch: Array) -> Tensor:
            return _features(embedder, weights, texts[batch])

        tuning = Tuning(weights.values(), _RATE, TunedText(embedder, {})(rows), features)
        head = tuned_head(tuning, labels, np.random.default_rng(seed))
    kept = {name: weight.detach().cpu().numpy() for name, weight in weights.items()}
    return affine(TunedText(embedder, kept), *head)


def _features(embedder: TorchEmbedder, weights: dict[str, Tensor], texts: Array) -> Tensor:
    """`weights` take their places in the shared network meanwhile, so the caller holds the lock."""
    encoder, device = embedder.checked_encoder(), current_device()
    opened = encoder.opened(False)
    if opened.library and encoder._follows_recipe():
        settings = encoder.prefix, encoder._limit_for_library(opened)
        chunks = [list(texts[at]) for at in blocks(len(texts), _LIBRARY_BATCH)]
        run = partial(opened.library.tuned_vectors, opened.network, weights)
        return torch.cat([run(chunk, *settings) for chunk in chunks])
    network = moved(opened.network, device)
    order: list[int] = []
    parts = []
    for batch in encoder._batches(opened, list(texts), on_gpu=device.type != "cpu"):
        inputs = {name: value.to(device) for name, value in batch.inputs.items()}
        states = torch.func.functional_call(network, weights, kwargs=inputs).last_hidden_state
        parts.append(batches.pooled(states, batch, encoder._pooling(opened, states)))
        order += batch.rows
    return torch.cat(parts)[np.argsort(order)]
