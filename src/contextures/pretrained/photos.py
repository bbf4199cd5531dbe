"""A DINOv2 that turns photos into vectors."""

from functools import lru_cache
from typing import Any

import numpy as np

from contextures.pretrained.catalogue import PREPROCESSOR, KnownModel
from contextures.pretrained.graph import INPUT, Graph
from contextures.pretrained.parts import Parts, Weights
from contextures.runtime.types import Array

# A strip that is longer than this many times its width is cut before it is enlarged.
_LONGEST_STRIP = 8
_TORCHS_CUBIC = {"mode": "cubic", "cubic_coeff_a": -0.75}


class PhotoNetwork:
    """Gives the class token of a photo's middle, as its publisher's recipe does.

    One photo has enough patches to fill a batch.
    """

    def __init__(self, model: KnownModel, precision: str, tuned: Weights | None = None) -> None:
        config, weights = model.settings(), {**model.weights(), **(tuned or {})}
        recipe = model.settings(PREPROCESSOR)
        self.width: int = config["hidden_size"]
        self.shorter_side: int = recipe["size"]["shortest_edge"]
        self._side = recipe["crop_size"]["height"]
        self._resampling = recipe["resample"]
        in_bytes = np.array([recipe["image_mean"], recipe["image_std"]]) / recipe["rescale_factor"]
        self._mean, self._spread = in_bytes.astype(np.float32)
        graph = Graph(precision)
        parts = Parts(graph, config, weights)
        self._session = graph.session(_class_token(parts, self._side), n_dimensions=4)

    def pixels(self, image: Any) -> Array:
        """Return the middle of an RGB image as the network takes it: (channels, side, side)."""
        longest = _LONGEST_STRIP * min(image.size)
        image = _middle(image, min(image.width, longest), min(image.height, longest))
        width, height = (self.shorter_side * side // min(image.size) for side in image.size)
        image = _middle(image.resize((width, height), self._resampling), self._side, self._side)
        return ((np.asarray(image, np.float32) - self._mean) / self._spread).transpose(2, 0, 1)

    def vector(self, image: Any) -> Array:
        return self._session.run(None, {INPUT: self.pixels(image)[None]})[0][0, 0]


@lru_cache(maxsize=1)
def photo_network(model: KnownModel, precision: str) -> PhotoNetwork:
    return PhotoNetwork(model, precision)


def _middle(image: Any, width: int, height: int) -> Any:
    left, top = (image.width - width) // 2, (image.height - height) // 2
    return image.crop((left, top, left + width, top + height))


def _class_token(parts: Parts, side: int) -> str:
    graph, weights = parts.graph, parts.weights
    states = _tokens(parts, side)
    n_layers = parts.config["num_hidden_layers"]
    for number in range(n_layers):
        layer = f"encoder.layer.{number}"
        gains = [weights[f"{layer}.layer_scale{half}.lambda1"] for half in (1, 2)]
        normalised = parts.normalised(states, f"{layer}.norm1")
        attended = parts.attention(normalised, f"{layer}.attention.attention")
        if number == n_layers - 1:  # nothing reads the patches after this
            states, attended = _first_token(graph, states), _first_token(graph, attended)
        states = parts.added(states, attended, f"{layer}.attention.output.dense", gains[0])
        hidden = parts.activated(parts.normalised(states, f"{layer}.norm2"), f"{layer}.mlp.fc1")
        states = parts.added(states, hidden, f"{layer}.mlp.fc2", gains[1])
    return parts.normalised(states, "layernorm")


def _first_token(graph: Graph, states: str) -> str:
    return graph.apply("Gather", states, np.array([0]), axis=1)


def _tokens(parts: Parts, side: int) -> str:
    """The class token and then the patches, each with its position's vector."""
    graph, weights = parts.graph, parts.weights
    patch, width = parts.config["patch_size"], parts.config["hidden_size"]
    projection = [
        weights[f"embeddings.patch_embeddings.projection.{each}"] for each in ("weight", "bias")
    ]
    patches = graph.apply("Conv", INPUT, *projection, strides=[patch, patch])

    # The model learned the positions of a finer grid.
    of_class, of_patches = np.split(weights["embeddings.position_embeddings"], [1], axis=1)
    n_learned = round(of_patches.shape[1] ** 0.5)
    learned = of_patches.reshape(1, n_learned, n_learned, width).transpose(0, 3, 1, 2)
    grid = np.array([1, width, side // patch, side // patch])
    positions = graph.apply("Resize", learned, "", "", grid, **_TORCHS_CUBIC)

    in_line = graph.apply(
        "Reshape", graph.apply("Add", patches, positions), np.array([1, width, -1])
    )
    in_line = graph.apply("Transpose", in_line, perm=[0, 2, 1])
    return graph.apply("Concat", weights["embeddings.cls_token"] + of_class, in_line, axis=1)
