"""From sequences to an objective's arguments: windows, their frames, and the frames ahead."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from contextures.core.batches import Batches
from contextures.core.labels import EncodedLabels
from contextures.core.sequences import Horizon, PreparedSequences
from contextures.neural.feeds import Generator, Run
from contextures.neural.objectives import InfoNCE, Supervised
from contextures.neural.objectives.base import Objective
from contextures.neural.sequences.frames import Frames
from contextures.neural.sequences.module import SequenceNetwork
from contextures.runtime.advice import (
    in_lines,
    retry,
)
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array
from contextures.targets import Loss

_PAIRS = 2048  # of a context and a frame ahead, in one step


@dataclass(frozen=True)
class Pieces:
    """Stretches of the items, at most two windows long. A piece is trained on or held out whole,
    and a window stays inside one, so no pair crosses from one recording to another."""

    data: PreparedSequences
    window: int
    item: Array
    start: Array
    count: Array

    @classmethod
    def of(cls, data: PreparedSequences, frames: Frames, window: int) -> "Pieces":
        spans = []
        for number, total in enumerate(map(frames.count, data.items)):
            n_pieces = math.ceil(total / (2 * window))
            ends = np.linspace(0, total, n_pieces + 1).astype(int)
            spans += [(number, a, b - a) for a, b in pairwise(ends) if b - a > 1]
        if not spans:
            raise InputError("No sequence is two frames long, so there is no future to predict.")
        return cls(data, window, *np.array(spans).T)

    def draw(self, among: Array, size: int, by_group: bool, rng: Generator) -> Array:
        """Pieces of like length, which wastes little on padding."""
        first = rng.choice(among)
        if by_group and self.data.groups is not None:
            among = among[self.data.groups[self.item[among]] == self.data.groups[self.item[first]]]
        among = rng.choice(among, min(len(among), 4 * size), replace=False)
        lengths = np.minimum(self.count[np.append(among, first)], self.window)
        return among[np.argsort(abs(lengths[:-1] - lengths[-1]), kind="stable")[:size]]

    def cut(self, chosen: Array, frames: Frames, rng: Generator) -> tuple[Array, Array]:
        """A window from each piece, and its number of frames."""
        counts = np.minimum(self.count[chosen], self.window)
        starts = self.start[chosen] + rng.integers(self.count[chosen] - counts + 1)
        items = [self.data.items[i] for i in self.item[chosen]]
        return frames.cut(items, starts, counts.max()), counts


class SequenceFeed(nn.Module):
    """What the trainer asks of a feed. `rows` are the pieces, or the labels, that it may use."""

    batches = Batches()
    objective = Objective()

    def restrict(self, allowed: Array) -> None:
        self.rows = np.flatnonzero(allowed)

    def refresh(self, rng: Generator) -> None:
        pass

    def watch(self, run: Run, net: SequenceNetwork, rows: Array, size: int) -> dict[str, Any]:
        """Measurements on `rows`. Their `agreement` is the one that training should raise."""
        return {"agreement": 0.0}


@dataclass(frozen=True)
class _Guesses:
    """Predictions of the `codes` numbered `truth`, each `ahead` steps on, with their origins."""

    predictions: Tensor
    codes: Tensor
    truth: Tensor
    ahead: Tensor
    window: Tensor  # of each code
    item: Tensor  # of each code
    time: Tensor  # of each code, within its window


class FutureFeed(SequenceFeed):
    """One linear predictor for each step ahead, under one objective."""

    def __init__(
        self, horizon: Horizon, objective: Objective, pieces: Pieces, net: Any, ranks: int
    ) -> None:
        super().__init__()
        if not {"future", "pair", "views"} & set(objective.modes):
            raise InputError(
                in_lines(
                    f"{objective!r} does not learn from pairs, which is all that Future offers.",
                    retry(
                        "Take info_nce, spectral_contrastive, neural_svd or svme",
                        objective="info_nce",
                    ),
                )
            )
        self.horizon = horizon
        self.objective = objective
        self.pieces = pieces
        furthest = int(pieces.count.max()) - 1
        self.skipped = min(net.frames.skipped, furthest - 1)
        self.steps = min(horizon.steps, furthest - self.skipped)
        self.predictors = nn.Linear(net.width, self.steps * net.frames.width)
        self.ranks = ranks
        self.reach = net.frames.reach

    def loss(self, run: Run, net: SequenceNetwork, size: int, rng: Generator) -> Tensor:
        return self._loss(self._guess(run, net, self.rows, size, rng), rng)

    def _loss(self, guesses: _Guesses, rng: Generator) -> Tensor:
        if isinstance(self.objective, InfoNCE):
            logits = self._logits(guesses, self.horizon.negatives == "sequence", rng)
            return self.objective.choice_loss(logits, guesses.truth)
        steps = [guesses.ahead == k for k in range(1, self.steps + 1)]
        # Codes come first, since an objective that constrains one side must stop their collapse.
        pairs = [(guesses.codes[guesses.truth[at]], guesses.predictions[at]) for at in steps]
        losses = [self.objective.loss(*pair) for pair in pairs if len(pair[0]) > 1]
        return torch.stack(losses).mean() if losses else 0 * guesses.predictions.sum()

    def _guess(self, run: Run, net: Any, rows: Array, size: int, rng: Generator) -> _Guesses:
        chosen = self.pieces.draw(rows, size, self.horizon.negatives == "group", rng)
        inputs, counts = self.pieces.cut(chosen, net.frames, rng)
        features = run(inputs, nn.Identity(), True)
        window, time, _ = np.indices(features.shape[:3]).reshape(3, -1)
        real = np.flatnonzero(time < counts[window])
        left = np.maximum(counts[window] - 1 - self.skipped - time, 0)[real]
        anchors = rng.permutation(np.flatnonzero(left))[: max(64, _PAIRS // self.steps)]
        anchor, step = np.nonzero(np.arange(self.steps) < left[anchors, None])
        truth = anchors[anchor] + (step + 1 + self.skipped) * features.shape[2]
        contexts, codes = features.flatten(0, 2)[real].split([net.width, net.frames.width], dim=1)
        # Every rank computes the predictors' whole gradient, and the trainer adds those up.
        weight, bias = (torch.lerp(p.detach(), p, 1 / self.ranks) for p in self.parameters())
        predicted = functional.linear(contexts[anchors], weight, bias).unflatten(
            1, (self.steps, -1)
        )
        numbers = truth, step + 1, window[real], self.pieces.item[chosen][window[real]], time[real]
        tensors = (torch.from_numpy(array).to(codes.device) for array in numbers)
        return _Guesses(predicted[anchor, step] / codes.shape[1] ** 0.25, codes, *tensors)

    def _logits(self, guesses: _Guesses, within: bool, rng: Generator) -> Tensor:
        """Shape (predictions, codes), with −∞ for a code that is no candidate.

        Outside training, a frame that the context has read, even in part, is none. A network could
        rule those out from memory, and log N − L would count that as information about the future.
        In training they stay, since they are hard negatives.
        """
        logits = guesses.predictions @ guesses.codes.T
        truth = guesses.truth
        horizon = self.horizon
        if self.training and not (within or horizon.exclude_own or horizon.candidates):
            return logits
        is_own = guesses.window[truth, None] == guesses.window
        barred = ~is_own if within else torch.zeros_like(is_own)
        if horizon.exclude_own and not within:
            barred = guesses.item[truth, None] == guesses.item
        if not self.training:
            distance = (guesses.ahead + self.skipped)[:, None]
            last_read = guesses.time[truth, None] - distance + self.reach
            barred |= is_own & (guesses.time <= last_read)
            barred |= guesses.time < distance  # these are never the truth, and may look unusual
        if horizon.candidates and horizon.candidates < logits.shape[1]:
            lots = torch.from_numpy(rng.random(logits.shape, np.float32)).to(logits.device)
            lots = (lots + barred).scatter_(1, truth[:, None], -1.0)
            barred |= lots > lots.kthvalue(horizon.candidates, dim=1, keepdim=True).values
        return logits.masked_fill(barred.scatter_(1, truth[:, None], False), -torch.inf)

    def watch(self, run: Run, net: SequenceNetwork, rows: Array, size: int) -> dict[str, Any]:
        """For InfoNCE, also each step's accuracy, its chance level, the bound log N − L, and the
        bound among the frames of the same window alone."""
        rng = np.random.default_rng(0)
        drawn = [self._guess(run, net, rows, size, rng) for _ in range(min(8, len(rows)))]
        if not isinstance(self.objective, InfoNCE):
            return {"agreement": -float(np.mean([self._loss(g, rng).item() for g in drawn]))}
        ahead = torch.cat([guesses.ahead for guesses in drawn]).cpu().numpy()
        parts = []
        for guesses in drawn:
            logits = self._logits(guesses, self.horizon.negatives == "sequence", rng)
            within = _judged(self._logits(guesses, True, rng), guesses.truth)[2]
            parts.append(torch.stack([*_judged(logits, guesses.truth), within]))
        values = torch.cat(parts, dim=1).cpu().numpy()
        means = np.array([values[:, ahead == k].mean(axis=1) for k in np.unique(ahead)]).T.tolist()
        found = dict(zip(("accuracy", "chance", "bound", "own_bound"), means, strict=True))
        return {"agreement": float(np.mean(found["bound"])), **found}


def _judged(logits: Tensor, truth: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    count = logits.isfinite().sum(dim=1).float()
    loss = functional.cross_entropy(logits, truth, reduction="none")
    return (logits.argmax(dim=1) == truth).float(), 1 / count, count.log() - loss


def labelled_windows(
    data: PreparedSequences, rows: Array, net: SequenceNetwork, window: int, rng: Generator
) -> tuple[Array, Array]:
    """Cut a window for each row. Return those, and each frame's share in its row's features."""
    steps = data.steps
    items = [data.items[i] for i in (rows if steps is None else steps[rows, 0])]
    ends = np.array([*map(net.frames.count, items)]) if steps is None else steps[rows, 1] + 1
    counts = np.minimum(ends, 1 if data.domain == "text" else window)
    starts = rng.integers(ends - counts + 1) if steps is None else ends - counts
    time = np.arange(counts.max())
    used = time < counts[:, None] if steps is None else time == counts[:, None] - 1
    return net.frames.cut(items, starts, counts.max()), used / used.sum(axis=1, keepdims=True)


class LabelFeed(SequenceFeed):
    """The labels through a linear head: the same network trained with supervision, as a rival."""

    objective = Supervised()

    def __init__(
        self, labels: EncodedLabels, data: PreparedSequences, window: int, net: Any
    ) -> None:
        super().__init__()
        self.labels = labels
        self.data = data
        self.window = window
        self.targets = self.objective.targets(labels.targets, False)
        self.head = nn.Linear(net.kept.stop - net.kept.start, self.targets.shape[1])

    def loss(self, run: Run, net: SequenceNetwork, size: int, rng: Generator) -> Tensor:
        drawn = rng.choice(self.rows, min(size, len(self.rows)), replace=False)
        rows = self.labels.rows[drawn]
        inputs, shares = labelled_windows(self.data, rows, net, self.window, rng)
        outputs = run(inputs, lambda found: self.head(found[..., net.kept].mean(dim=2)), True)
        outputs = (outputs * outputs.new_tensor(shares)[..., None]).sum(dim=1)
        if self.labels.target.loss is Loss.SQUARE:
            return self.objective.loss(outputs, outputs.new_tensor(self.targets[drawn]))
        return functional.cross_entropy(outputs, outputs.new_tensor(self.labels.targets[drawn]))
