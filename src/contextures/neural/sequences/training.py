"""Setting the one trainer to work on sequences."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from contextures.core.batches import Batches
from contextures.core.labels import Labels
from contextures.core.sample import Sample
from contextures.core.sequences import PreparedSequences
from contextures.neural.networks import CPC
from contextures.neural.objectives.base import Objective
from contextures.neural.ranks import Ranks
from contextures.neural.sequences.feeds import FutureFeed, LabelFeed, Pieces
from contextures.neural.sequences.module import Layout, SequenceMap
from contextures.neural.tensors import current_device, weights_of
from contextures.neural.trainer import Measures, Schedule, Trainer
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array

#: By domain: the frames in a window, and the windows in a batch.
WINDOWS = {"audio": (64, 16), "series": (32, 32), "images": (8, 32), "text": (8, 32)}


class SequenceTrainer(Trainer):
    """Judges a network by its own objective on held-out pieces.

    The spectrum would mislead here, since an untrained causal model is smooth and so predictable.
    """

    encoder: Any
    feeds: list[Any]

    @property
    def data(self) -> PreparedSequences:
        assert self.sample.sequences is not None
        return self.sample.sequences

    def frozen(self, network: CPC) -> SequenceMap:
        return SequenceMap(network, Layout.of(self.data), weights_of(self.encoder))

    def _outputs(self) -> Tensor:
        items, frames = self.data.items[:: 1 + len(self.data.items) // 16], self.encoder.frames
        inputs = frames.cut(items, np.zeros(len(items), int), WINDOWS[self.data.domain][0])
        return self._run(inputs, nn.Identity(), True).flatten(0, 2)

    def _measure(self, shares: Array) -> Measures:
        def watch(rows: Array) -> list[dict[str, Any]]:
            size = self.schedule.batch_size
            with torch.no_grad():
                return [feed.watch(self._run, self.encoder, rows, size) for feed in self.feeds]

        trained = watch(np.flatnonzero(~self.held_out))
        held = watch(np.flatnonzero(self.held_out)) if self.held_out.any() else None
        score = np.array([shares @ [found["agreement"] for found in held]]) if held else None
        details = {k: v for k, v in (held or trained)[0].items() if k != "agreement"}
        return Measures(np.array([found["agreement"] for found in trained]), score, details)


def future_trainer(
    network: CPC,
    batches: Batches,
    objective: Objective,
    sample: Sample,
    held_share: float,
    schedule: Schedule,
) -> SequenceTrainer:
    data, parts = sample.sequences, batches.parts or [batches]
    horizons = [part.horizon for part in parts if part.horizon]
    if data is None or len(horizons) < len(parts):
        raise InputError("Future joins other kinds of context by concat, not by convex.")
    net, ranks = network.module(Layout.of(data)), Ranks(current_device())
    if data.steps is not None and net.frames.hop != 1:
        raise InputError("In a long table every row is a frame, so hop must be 1.")
    window = max(WINDOWS[data.domain][0], 2 * max(horizon.steps for horizon in horizons))
    pieces = Pieces.of(data, net.frames, window)
    count = min(1000, round(held_share * len(pieces.item)))
    held_out = sample.rng("held out").permutation(len(pieces.item)) < count
    net.calibrate([data.items[i] for i in np.unique(pieces.item[~held_out])])
    feeds: Any = [FutureFeed(horizon, objective, pieces, net, ranks.size) for horizon in horizons]
    shares = batches.shares if batches.parts else np.ones(1)
    return SequenceTrainer(net, feeds, shares, sample, held_out, schedule, ranks)


def supervised_features(
    network: CPC, like: SequenceTrainer, labels: Labels, steps: int, seconds: float
) -> SequenceMap:
    """A fresh `network` after training on the `labels` alone."""
    data, net = like.data, network.module(Layout.of(like.data))
    net.calibrate(data.items)
    feed: Any = LabelFeed(labels, data, 2 * WINDOWS[data.domain][0], net)
    schedule = replace(like.schedule, steps=steps, seconds=seconds, check_every=1 + steps // 20)
    none = np.zeros(len(labels), bool)
    trainer = SequenceTrainer(net, [feed], np.ones(1), like.sample, none, schedule, like.ranks)
    trainer.train(None, False)
    return trainer.frozen(network)
