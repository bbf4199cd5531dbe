"""The encoder of a Whisper, which turns recordings into vectors."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from contextures.pretrained.catalogue import PREPROCESSOR, SECONDS_OF_A_PIECE, KnownModel
from contextures.pretrained.graph import INPUT, Graph
from contextures.pretrained.parts import Parts, Weights
from contextures.runtime.types import Array

# The publisher's scaling of a spectrum, in powers of ten.
_LEAST_POWER = 1e-10
_RANGE_BELOW_PEAK = 8
_SPREAD = 4

_FRAMES_FOR_A_STATE = 2  # the stride of the second convolution
_LAYER_NORM_EPSILON = 1e-5  # torch's default, which the model's settings leave unsaid
_ENCODER = "model.encoder."
#: What BERT calls the parts of attention.
_ROLES = {"q_proj": "query", "k_proj": "key", "v_proj": "value"}


class RecordingNetwork:
    """Gives the mean of the encoder's output over a sound at its `rate`, a piece at a time."""

    def __init__(self, model: KnownModel, precision: str) -> None:
        config, recipe = model.settings(), model.settings(PREPROCESSOR)
        self.width: int = config["d_model"]
        self.rate: int = recipe["sampling_rate"]
        self._hop = recipe["hop_length"]
        self._taper = np.hanning(recipe["n_fft"] + 1)[:-1]
        self._mel_bands = np.array(recipe["mel_filters"])
        self._piece_length = SECONDS_OF_A_PIECE * self.rate
        graph = Graph(precision)
        parts = Parts(graph, _as_berts(config), _of_encoder(model.weights()))
        n_states = self._count_states(self._piece_length)
        self._session = graph.session(_states(parts, n_states), n_dimensions=3)

    def vector(self, wave: Array) -> Array:
        """Cut the sound into as few pieces as will do, of nearly equal lengths."""
        pieces = np.array_split(wave, math.ceil(len(wave) / self._piece_length))
        return np.mean([self.states(piece).mean(axis=0) for piece in pieces], axis=0)

    def states(self, piece: Array) -> Array:
        """Return a state for each 20 ms of a piece, and none for the silence that fills it up."""
        filled = np.pad(piece, (0, self._piece_length - len(piece)))
        (states,) = self._session.run(None, {INPUT: self._spectrum(filled)[None]})[0]
        return states[: self._count_states(len(piece))]

    def _count_states(self, n_samples: int) -> int:
        return math.ceil(n_samples / (_FRAMES_FOR_A_STATE * self._hop))

    def _spectrum(self, wave: Array) -> Array:
        """Return the logarithms of the power as the network takes them: (bands, frames)."""
        centred = np.pad(wave, len(self._taper) // 2, mode="reflect")
        frames = sliding_window_view(centred, len(self._taper))[:: self._hop][:-1]
        power = np.abs(scipy.fft.rfft(frames * self._taper)) ** 2
        levels = np.log10(np.maximum(self._mel_bands @ power.T, _LEAST_POWER))
        levels = np.maximum(levels, levels.max() - _RANGE_BELOW_PEAK)
        return (1 + levels / _SPREAD).astype(np.float32)


@lru_cache(maxsize=1)
def recording_network(model: KnownModel, precision: str) -> RecordingNetwork:
    return RecordingNetwork(model, precision)


def _as_berts(config: dict[str, Any]) -> dict[str, Any]:
    return {
        "num_hidden_layers": config["encoder_layers"],
        "num_attention_heads": config["encoder_attention_heads"],
        "layer_norm_eps": _LAYER_NORM_EPSILON,
    }


def _of_encoder(weights: Weights) -> Weights:
    """Return the encoder's weights, with attention named as in BERT. Its keys lack a bias."""
    renamed = {}
    for name, values in weights.items():
        if name.startswith(_ENCODER):
            words = name.removeprefix(_ENCODER).split(".")
            renamed[".".join(_ROLES.get(word, word) for word in words)] = values
    layers = [name.removesuffix("key.weight") for name in renamed if name.endswith("key.weight")]
    zeros = np.zeros_like(renamed["layer_norm.bias"])
    return renamed | {f"{layer}key.bias": zeros for layer in layers}


def _states(parts: Parts, n_states: int) -> str:
    graph = parts.graph
    states = _convolved(parts, INPUT, "conv1", stride=1)
    states = graph.apply("Transpose", states, perm=[0, 2, 1])
    states = _convolved(parts, states, "conv2", stride=_FRAMES_FOR_A_STATE)
    states = graph.apply("Add", states, parts.weights["embed_positions.weight"][:n_states])
    for number in range(parts.config["num_hidden_layers"]):
        layer = f"layers.{number}"
        normalised = parts.normalised(states, f"{layer}.self_attn_layer_norm")
        attended = parts.attention(normalised, f"{layer}.self_attn")
        states = parts.added(states, attended, f"{layer}.self_attn.out_proj")
        normalised = parts.normalised(states, f"{layer}.final_layer_norm")
        states = parts.added(states, parts.activated(normalised, f"{layer}.fc1"), f"{layer}.fc2")
    return parts.normalised(states, "layer_norm")


def _convolved(parts: Parts, frames: str, part: str, stride: int) -> str:
    """A convolution and GELU, from (1, channels, time) to (1, time, channels)."""
    graph = parts.graph
    kernels, bias = (parts.weights[f"{part}.{kind}"] for kind in ("weight", "bias"))
    convolved = graph.apply("Conv", frames, kernels, pads=[1, 1], strides=[stride])
    return graph.apply("BiasGelu", graph.apply("Transpose", convolved, perm=[0, 2, 1]), bias)
