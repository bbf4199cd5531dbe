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
_GROUP_PATIENCE = 4  # checks without a gain; the held-out groups miss this much training
_SUPERVISED_CHECKS = 20  # in a run on the labels alone


class SequenceTrainer(Trainer):
    """Judges a network by its own objective on held-out pieces.

    The spectrum would mislead here, since an untrained causal model is smooth and so predictable.

    Training soon stops helping on new groups, but goes on helping on familiar ones. So whole groups
    may be held out at first. A copy of the network stops where it predicts those best. Once that
    is clear, the network itself trains on them too.
    """

    encoder: Any
    feeds: list[Any]

    def __init__(
        self,
        encoder: Any,
        feeds: list[Any],
        shares: Array | None,
        sample: Sample,
        held: HeldOut,
        schedule: Schedule,
        ranks: Ranks,
    ) -> None:
        self.held = held
        super().__init__(encoder, feeds, shares, sample, held.pieces, schedule, ranks)
        if held.n_groups:
            self._keep_stopped_copy()

    @property
    def data(self) -> PreparedSequences:
        assert self.sample.sequences is not None
        return self.sample.sequences

    def frozen(self, network: CPC) -> SequenceMap:
        """Return a copy of the encoder that further training does not change."""
        return SequenceMap(network, Layout.of(self.data), weights_of(self.encoder))

    def stopped(self, network: CPC) -> SequenceMap:
        """Return the encoder as it was at `stopped_step`."""
        weights = {name: value.cpu().numpy() for name, value in self.kept["stopped"].items()}
        return SequenceMap(network, Layout.of(self.data), weights)

    def stopped_step(self) -> int:
        """Return the step at which the held-out groups were predicted best, so far."""
        judged = [check for check in self.progress.history if "new_groups" in check]
        return max(judged, key=lambda check: check["new_groups"])["step"] if judged else 0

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
        score = None if held is None else np.array([shares @ agreements(held)])
        reported = (held or trained)[0]
        details = {name: value for name, value in reported.items() if name != "agreement"}
        if self._groups_are_out():
            on_groups = shares @ agreements(watch(np.flatnonzero(self.held.in_groups)))
            details["new_groups"] = self.ranks.agreed(float(on_groups))
        return Measures(agreements(trained), score, details)

    def _check(self, loss: float | None) -> None:
        super()._check(loss)
        if not self.held.n_groups:
            return
        if self.stopped_step() == self.progress.step:
            self._keep_stopped_copy()
        self._restrict()

    def _keep_stopped_copy(self) -> None:
        weights = self.encoder.state_dict()
        self.kept["stopped"] = {name: value.clone() for name, value in weights.items()}

    def _groups_are_out(self) -> bool:
        """They come back when they have stopped gaining, or the learning rate falls."""
        state = self.progress
        if not self.held.n_groups or state.falls_from is not None:
            return False
        best_step = self.stopped_step()
        n_checks_since = sum(check["step"] > best_step for check in state.history)
        return n_checks_since < _GROUP_PATIENCE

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
    groups = None
    if data.groups is not None and network.keeps_early_copy(data.domain):
        groups = data.groups[pieces.item]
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
