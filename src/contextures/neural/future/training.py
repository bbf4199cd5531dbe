"""Setting the one trainer to work on sequences."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from contextures.core.batches import Batches
from contextures.core.labels import EncodedLabels
from contextures.core.sample import Sample
from contextures.core.sequences import PreparedSequences
from contextures.neural.future.feeds import FutureFeed, LabelFeed, Pieces
from contextures.neural.future.holding_out import HeldOut, hold_out
from contextures.neural.networks import CPC
from contextures.neural.objectives.base import Objective
from contextures.neural.ranks import Ranks
from contextures.neural.sequences.module import Layout, SequenceMap
from contextures.neural.tensors import current_device, weights_of
from contextures.neural.trainer import Measures, Schedule, Trainer
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array

#: The usual number of frames in a window, by domain.
_WINDOW_FRAMES = {"audio": 64, "series": 32, "images": 8, "text": 8}
#: The usual number of windows in a batch, by domain.
BATCH_WINDOWS = {"audio": 16, "series": 32, "images": 32, "text": 32}

_ITEMS_CHECKED_FOR_COLLAPSE = 16  # few, to keep a check cheap
_SUPERVISED_CHECKS = 20  # in a run on the labels alone


class SequenceTrainer(Trainer):
    """Judges a network by its own objective on held-out groups, or else on held-out pieces.

    The spectrum would mislead here, since an untrained causal model is smooth and so predictable.
    """

    encoder: Any
    feeds: list[Any]

    def __init__(
        self,
        encoder: Any,
        feeds: list[Any],
        shares: Array,
        sample: Sample,
        held: HeldOut,
        schedule: Schedule,
        ranks: Ranks,
    ) -> None:
        self.held = held
        super().__init__(encoder, feeds, shares, sample, held.pieces, schedule, ranks)

    @property
    def data(self) -> PreparedSequences:
        assert self.sample.sequences is not None
        return self.sample.sequences

    def frozen(self, network: CPC) -> SequenceMap:
        """Return a copy of the encoder that further training does not change."""
        return SequenceMap(network, Layout.of(self.data), weights_of(self.encoder))

    def _outputs(self) -> Tensor:
        """Return the features of each frame in the first window of a few items."""
        items = self.data.items[:: 1 + len(self.data.items) // _ITEMS_CHECKED_FOR_COLLAPSE]
        starts = np.zeros(len(items), int)
        inputs = self.encoder.frames.cut(items, starts, _WINDOW_FRAMES[self.data.domain])
        return self._run(inputs, nn.Identity(), True).flatten(0, 2)

    def _measure(self, shares: Array) -> Measures:
        def watch(rows: Array) -> list[dict[str, Any]]:
            size = self.schedule.batch_size
            with torch.no_grad():
                return [feed.watch(self._run, self.encoder, rows, size) for feed in self.feeds]

        def agreements(findings: list[dict[str, Any]]) -> Array:
            return np.array([found["agreement"] for found in findings])

        trained = watch(np.flatnonzero(self._trainable()))
        held = watch(np.flatnonzero(self.held_out)) if self.held_out.any() else None
        if self._groups_are_out():
            judged = watch(np.flatnonzero(self.held.in_groups))
        elif self.held.n_groups:
            judged = None  # a score on familiar groups could not be compared with the earlier ones
        else:
            judged = held
        score = None if judged is None else np.array([shares @ agreements(judged)])
        reported = (held or trained)[0]
        details = {name: value for name, value in reported.items() if name != "agreement"}
        return Measures(agreements(trained), score, details)

    def _groups_are_out(self) -> bool:
        """Held-out groups decide when the learning rate falls, and are trained on from then."""
        return self.held.n_groups > 0 and self.progress.falls_from is None

    def _trainable(self) -> Array:
        if self._groups_are_out():
            return ~(self.held_out | self.held.in_groups)
        return ~self.held_out


def future_trainer(
    network: CPC,
    batches: Batches,
    objective: Objective,
    sample: Sample,
    held_share: float,
    schedule: Schedule,
) -> SequenceTrainer:
    """Return a trainer of a fresh `network`, with one feed for each `Future` in the context."""
    data = sample.sequences
    parts = batches.parts or [batches]
    horizons = [part.horizon for part in parts if part.horizon]
    if data is None or len(horizons) < len(parts):
        raise InputError("Future joins other kinds of context by concat, not by convex.")
    net = network.module(Layout.of(data))
    ranks = Ranks(current_device())
    if data.steps is not None and net.frames.hop != 1:
        raise InputError("In a long table every row is a frame, so hop must be 1.")

    furthest = max(horizon.steps for horizon in horizons)
    window = max(_WINDOW_FRAMES[data.domain], 2 * furthest)
    pieces = Pieces.of(data, net.frames, window)
    # A run that never stops early has no use for held-out groups.
    groups = None if data.groups is None or schedule.patience is None else data.groups[pieces.item]
    held = hold_out(len(pieces.item), groups, held_share, sample.rng("held out"))
    training_items = np.unique(pieces.item[~held.pieces])
    net.calibrate([data.items[i] for i in training_items])

    feeds: Any = [FutureFeed(horizon, objective, pieces, net, ranks.size) for horizon in horizons]
    shares = batches.shares if batches.parts else np.ones(1)
    return SequenceTrainer(net, feeds, shares, sample, held, schedule, ranks)


def supervised_features(
    network: CPC, like: SequenceTrainer, labels: EncodedLabels, steps: int, seconds: float
) -> SequenceMap:
    """Train a fresh `network` on the `labels` alone, with the data and settings of `like`."""
    data = like.data
    net = network.module(Layout.of(data))
    net.calibrate(data.items)
    feed: Any = LabelFeed(labels, data, 2 * _WINDOW_FRAMES[data.domain], net)
    check_every = 1 + steps // _SUPERVISED_CHECKS
    schedule = replace(like.schedule, steps=steps, seconds=seconds, check_every=check_every)
    held = HeldOut.without_groups(np.zeros(len(labels), bool))
    trainer = SequenceTrainer(net, [feed], np.ones(1), like.sample, held, schedule, like.ranks)
    trainer.train(checkpoint=None, resume=False)
    return trainer.frozen(network)
