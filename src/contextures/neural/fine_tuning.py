"""Going on with the labels from a network that is already trained.

The head starts as the linear probe, and only then do the network's own weights move, which harms
its features less (Kumar and others, 2022).
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from contextures.core.batches import Corruption
from contextures.core.kernels import mean_squared_spread
from contextures.core.labels import EncodedLabels
from contextures.core.maps import RowMap, affine
from contextures.core.sample import Sample
from contextures.learning.ridge import ridge, tune_features
from contextures.neural.encoder import NetworkMap
from contextures.neural.future.feeds import labelled_windows
from contextures.neural.sequences.module import SequenceMap
from contextures.neural.tensors import current_device, tensor, torch_scope, weights_of
from contextures.runtime.deadline import stop_if_late
from contextures.runtime.types import Array, dense
from contextures.targets import Loss

_BATCH = 32
_EPOCHS = 12
_LEAST_STEPS = 40
MOST_STEPS = 600
_PROBED_LABELS = 2000
_RATE = 5e-4  # for our own small networks, about a quarter of the one that they were trained at
_HEAD_RATE = 0.03  # about the most that one step of the head moves an output
_SHARPNESS = 6.0  # turns the probe's class shares into logits
_MOST_FRAMES = 256  # of a sequence in one step

#: Takes the positions of some labels, and returns their rows' features with gradients.
Features = Callable[[Array], Tensor]


@dataclass(frozen=True)
class Tuning:
    """What to move, how fast, and the features of the labelled rows before and during that."""

    parameters: Iterable[Tensor]
    rate: float
    frozen: Array
    features: Features


def tuned_head(
    tuning: Tuning, labels: EncodedLabels, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Train the parameters in place. Return the matrix and offset from features to targets."""
    mean = labels.targets.mean(axis=0)
    unit = labels.target.unit(labels.targets)
    Y = (labels.targets - mean) / unit
    centre, spread = tuning.frozen.mean(axis=0), np.sqrt(mean_squared_spread(tuning.frozen))
    F = (tuning.frozen - centre) / spread
    some = rng.permutation(len(Y))[:_PROBED_LABELS]
    probe = ridge(F, Y, tune_features(F[some], Y[some]).penalty)

    device = current_device()
    matrix, offset = (nn.Parameter(tensor(part, device)) for part in probe)
    groups = [
        {"params": list(tuning.parameters), "lr": tuning.rate},
        {"params": [matrix, offset], "lr": _HEAD_RATE / np.sqrt(len(centre))},
    ]
    optimiser = torch.optim.AdamW(groups, weight_decay=0)
    steps = int(np.clip(_EPOCHS * len(Y) / _BATCH, _LEAST_STEPS, MOST_STEPS))
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
    for _ in range(steps):
        stop_if_late()
        batch = rng.choice(len(Y), min(_BATCH, len(Y)), replace=False)
        outputs = (tuning.features(batch) - tensor(centre, device)) / spread @ matrix + offset
        if labels.target.loss is Loss.SQUARE:
            loss = functional.mse_loss(outputs, tensor(Y[batch], device))
        else:
            logits = _SHARPNESS * (outputs + tensor(mean, device))
            loss = functional.cross_entropy(logits, tensor(labels.targets[batch], device))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    found, level = (unit * part.detach().cpu().numpy().astype(float) for part in (matrix, offset))
    return found / spread, mean + level - centre @ found / spread


def of_rows(
    start: NetworkMap, sample: Sample, corrupt: Corruption | None, labels: EncodedLabels
) -> RowMap:
    """Fine-tune a network of rows or images. With `corrupt`, half of each batch are views."""
    rows = dense(sample.rows[sample.inverse[labels.rows]])
    rng = sample.rng("fine-tuning")
    with torch_scope(sample.seed):
        module = start.new_module().to(current_device())  # batch statistics stay as they are

        def features(batch: Array) -> Tensor:
            inputs = rows[batch].astype(np.float32)
            if corrupt is not None:
                inputs[::2] = corrupt(inputs[::2], rng)
            return module(tensor(inputs, current_device()))

        head = tuned_head(Tuning(module.parameters(), _RATE, start(rows), features), labels, rng)
    return affine(replace(start, weights=weights_of(module)), *head)


def of_sequences(start: SequenceMap, sample: Sample, labels: EncodedLabels) -> RowMap:
    """Fine-tune a sequence network, on a window of each labelled sequence or step."""
    data: Any = sample.sequences
    rng = sample.rng("fine-tuning")
    with torch_scope(sample.seed):
        module = start.new_module().float().to(current_device()).train()

        def features(batch: Array) -> Tensor:
            inputs, shares = labelled_windows(data, labels.rows[batch], module, _MOST_FRAMES, rng)
            found = module(tensor(inputs, current_device()))[..., module.kept].mean(dim=2)
            return (found * found.new_tensor(shares)[..., None]).sum(dim=1)

        tuning = Tuning(module.parameters(), _RATE, start(data.only(labels.rows)), features)
        head = tuned_head(tuning, labels, rng)
    return affine(replace(start, weights=weights_of(module)), *head)
