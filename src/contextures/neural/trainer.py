"""The one training loop.

The learning rate warms up, stays level until the held-out spectrum stops rising or most of the
budget is spent, and then falls to zero. Each step's randomness depends only on the seed and the
step's number, which is what lets a resumed run repeat an unbroken one.
"""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from contextures.core.sample import Sample
from contextures.neural.checkpoints import Tensors, can_resume, read_checkpoint, write_checkpoint
from contextures.neural.encoder import RowNetwork
from contextures.neural.feeds import Feed
from contextures.neural.posthoc import Moments
from contextures.neural.ranks import Ranks
from contextures.neural.tensors import tensor
from contextures.runtime.clock import now
from contextures.runtime.progress import stage
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array

MOST_HELD_OUT = 1000  # rows, or pieces of sequences

_WARM_UP = 50  # steps over which the learning rate rises
_WARM_UP_DIVISOR = 10  # a short run warms up for only a tenth of its steps
_LEVEL_SHARE = 0.65  # of the budget, after which the learning rate falls
_SAVE_SECONDS = 5.0  # between checkpoints
_ADAM_BETAS = (0.9, 0.98)
_MOST_GRADIENT_NORM = 100.0  # longer gradients are clipped

# These keep a check cheap beside the steps.
_CHECKED_ROWS = 1024
_ROWS_CHECKED_FOR_COLLAPSE = 256

# Outputs that should have unit variance have collapsed when it falls below both of these.
_COLLAPSED_VARIANCE = 1e-3
_COLLAPSED_SHARE_OF_FIRST_VARIANCE = 0.05
# Any outputs have collapsed when their variance is this share of their mean square.
_CONSTANT_SHARE = 1e-7

_MOST_MINIMAX_STEP = 0.5  # the change of a weight's logarithm at one check
_TOLERATED_DROP = 0.02  # of the best held-out score; after a larger one the best weights return
_TINY = 1e-9  # avoids a division by zero


@dataclass(frozen=True)
class Schedule:
    """The settings of one run. `steps` and `seconds` are limits; `check_every` is in steps."""

    steps: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    patience: int | None
    seconds: float
    half_precision: bool
    check_every: int


@dataclass(frozen=True)
class Measures:
    """What one check found.

    Attributes
    ----------
    trained : ndarray of shape (n_feeds,)
        Each feed's agreement on training rows.
    held_out : ndarray or None
        The terms whose sum is the whole mix's agreement on held-out rows, if there are any.
    details : dict
        Further entries for the history.
    """

    trained: Array
    held_out: Array | None
    details: dict[str, Any] = field(default_factory=dict)


@dataclass
class Progress:
    """All that a resumed run needs, apart from tensors.

    Attributes
    ----------
    shares : list of float
        The weight of each feed's loss.
    ends_at : int
        The step at which training is now planned to end.
    falls_from : int or None
        The step from which the learning rate falls, once it does.
    best, best_step, held_out_values
        The best held-out score, its step, and the terms that it is the sum of.
    kept_step : int
        The step of the last check that the current weights passed.
    status : str
        "running", "trained", "collapsed" or "diverged".
    reason : str
        What set `ends_at`: "steps", "time limit" or "held-out spectrum".
    first_variance : float or None
        The variance of the untrained network's outputs.
    history : list of dict
        One record for each check.
    """

    shares: list[float]
    ends_at: int
    step: int = 0
    seconds: float = 0.0
    falls_from: int | None = None
    best: float = -math.inf
    best_step: int = 0
    kept_step: int = 0
    status: str = "running"
    reason: str = "steps"
    first_variance: float | None = None
    held_out_values: list[float] = field(default_factory=list)
    history: list[dict[str, Any]] = field(default_factory=list)


class Trainer:
    """Trains `encoder` on the `feeds`, weighted by `shares`, or by minimax weights if None."""

    def __init__(
        self,
        encoder: RowNetwork,
        feeds: list[Feed],
        shares: Array | None,
        sample: Sample,
        held_out: Array,
        schedule: Schedule,
        ranks: Ranks,
    ) -> None:
        self.encoder = encoder
        self.feeds = feeds
        self.sample = sample
        self.schedule = schedule
        self.held_out = held_out
        self.ranks = ranks
        self.minimax = shares is None
        self.model = nn.ModuleList([encoder, *feeds]).to(ranks.device)
        self.parameters = [p for p in self.model.parameters() if p.requires_grad]
        self.optimiser = torch.optim.AdamW(
            self.parameters, betas=_ADAM_BETAS, weight_decay=schedule.weight_decay, fused=True
        )
        if shares is None:
            shares = np.full(len(feeds), 1 / len(feeds))
        self.progress = Progress(shares.tolist(), schedule.steps)
        self.kept = {"best": self._weights(), "last": self._weights()}
        # A kernel's spectrum is taken on all rows anyway, so the last phase may use them all.
        self.releases = all(feed.batches.operator for feed in feeds)
        self._restrict()

    def train(self, checkpoint: Path | None, resume: bool) -> Progress:
        """Alternate rounds of steps with checks, until training ends or fails."""
        if checkpoint and resume and can_resume(checkpoint):
            self._restore(checkpoint)
        state = self.progress
        last_saved = -math.inf
        started = now() - state.seconds
        rounds = math.ceil((self.schedule.steps - state.step) / self.schedule.check_every)
        with stage("Training", rounds) as advance:
            if not state.history:
                self._check(None)
            while state.status == "running":
                loss = self._round()
                state.seconds = self.ranks.agreed(now() - started)
                # The round and the check can each end the run.
                if state.status == "running":
                    self._check(loss)
                if state.status == "running":
                    self._plan()
                ended = state.status != "running"
                save_is_due = ended or now() - last_saved > _SAVE_SECONDS
                if checkpoint and save_is_due and self.ranks.rank == 0:
                    self._save(checkpoint)
                    last_saved = now()
                advance()
        return state

    def loss(self, rng: np.random.Generator) -> Tensor:
        """Return the weighted sum of the feeds' losses, each on a fresh batch."""
        terms = [
            share * feed.loss(self._run, self.encoder, self.schedule.batch_size, rng)
            for feed, share in zip(self.feeds, self.progress.shares, strict=True)
        ]
        return terms[0] if len(terms) == 1 else torch.stack(terms).sum()

    def _run(self, rows: Any, head: nn.Module, encode: bool) -> Tensor:
        """Apply the encoder, if `encode`, and then `head`, with the rows shared among ranks."""

        def forward(part: Tensor) -> Tensor:
            with torch.autocast(part.device.type, torch.bfloat16, self.schedule.half_precision):
                return head(self.encoder(part) if encode else part).float()

        return self.ranks.forward(forward, tensor(rows, self.ranks.device))

    def _round(self) -> float:
        """Take the steps up to the next check, and return their mean loss."""
        state = self.progress
        losses = []
        self.model.train()
        rng = np.random.default_rng([self.sample.seed, state.step])
        torch.manual_seed(int(rng.integers(2**31)))
        for feed in self.feeds:
            feed.refresh(self.sample.rng(f"pool {state.step}"))
        for _ in range(min(self.schedule.check_every, state.ends_at - state.step)):
            self.optimiser.param_groups[0]["lr"] = self.schedule.learning_rate * self._rate()
            self.optimiser.zero_grad()
            loss = self.loss(rng)
            loss.backward()
            self.ranks.sum_gradients(self.parameters)
            losses.append(loss.item())
            state.step += 1
            norm = nn.utils.clip_grad_norm_(self.parameters, _MOST_GRADIENT_NORM, foreach=True)
            if not math.isfinite(losses[-1] + norm.item()):
                self._fail("diverged")
                break
            self.optimiser.step()
        self.ranks.share(self.model.buffers())
        return float(np.mean(losses))

    def _rate(self) -> float:
        """Return the share of the peak learning rate to use at this step."""
        state = self.progress
        warm_up_steps = min(_WARM_UP, 1 + self.schedule.steps // _WARM_UP_DIVISOR)
        warm = min(1.0, (state.step + 1) / warm_up_steps)
        if state.falls_from is None:
            return warm
        return warm * (state.ends_at - state.step) / (state.ends_at - state.falls_from)

    def embed(self, rows: Any, size: int = 1024) -> Array:
        """Return the encoder's features of `rows`, computed in batches of `size`."""
        self.model.eval()
        with torch.no_grad():
            parts = [self._run(rows[at], nn.Identity(), True) for at in blocks(rows.shape[0], size)]
        return torch.cat(parts).cpu().numpy().astype(np.float64)

    def moments(
        self, most: int, embed: Callable[[Any], Array] | None = None
    ) -> tuple[Moments, Moments | None]:
        """Return the moments of the features on (training rows, held-out rows).

        Unless every feed has a kernel, only `most` training rows are used. The second result is
        None when no rows are held out at present.
        """
        features = embed or self.embed
        features_of_all_rows = cache(lambda: features(self.sample.rows))

        def moments_on(rows: Array) -> Moments:
            return Moments.of(
                [feed.pairs(features, rows, features_of_all_rows) for feed in self.feeds]
            )

        trainable = self._trainable()
        training_rows = self.sample.rng("checked").permutation(np.flatnonzero(trainable))
        if not self.releases:
            training_rows = training_rows[:most]
        trained = moments_on(training_rows)
        if trainable.all():
            return trained, None
        return trained, moments_on(np.flatnonzero(self.held_out))

    def _measure(self, shares: Array) -> Measures:
        trained, held = self.moments(_CHECKED_ROWS)
        directions = trained.directions(shares, self.sample.dimension)
        values = None if held is None else shares @ held.quotients(directions)
        return Measures(trained.quotients(directions).sum(axis=1), values)

    def _outputs(self) -> Tensor:
        """Return what the first objective sees of a few evenly spaced rows."""
        rows = self.sample.rows[:: 1 + len(self.sample) // _ROWS_CHECKED_FOR_COLLAPSE]
        return self._run(rows, self.feeds[0].head, True)

    def _check(self, loss: float | None) -> None:
        """Record the spectra, look for collapse, keep the best weights and move minimax weights."""
        if self._is_broken():
            return
        state = self.progress
        shares = np.array(state.shares)
        found = self._measure(shares)
        score = None
        if found.held_out is not None:
            score = self.ranks.agreed(float(found.held_out.sum()))
        state.history.append(
            {
                "step": state.step,
                "seconds": state.seconds,
                "loss": loss,
                **found.details,
                "trained": float(shares @ found.trained),
                "held_out": score,
            }
        )

        state.kept_step = state.step
        self.kept["last"] = self._weights()
        if found.held_out is not None and score is not None and score > state.best:
            state.best = score
            state.best_step = state.step
            state.held_out_values = found.held_out.tolist()
            self.kept["best"] = self.kept["last"]
        if self.minimax and state.step > 0:
            state.shares = _minimax_update(shares, found.trained).tolist()

    def _is_broken(self) -> bool:
        """Fail the run if the outputs have diverged or collapsed, and say whether it has failed.

        This looks at the raw outputs, since whitening would magnify whatever is left of them.
        """
        state = self.progress
        self.model.eval()
        with torch.no_grad():
            Z = self._outputs().double()
        variance = float(Z.var(dim=0).mean())
        mean_square = float(Z.square().mean())
        if state.first_variance is None:
            state.first_variance = variance

        least = min(_COLLAPSED_VARIANCE, _COLLAPSED_SHARE_OF_FIRST_VARIANCE * state.first_variance)
        shrunk = self.feeds[0].objective.unit_variance and variance < least
        constant = variance <= _CONSTANT_SHARE * mean_square
        if not math.isfinite(mean_square):
            self._fail("diverged")
        elif state.step > 0 and (shrunk or constant):
            self._fail("collapsed")
        return state.status != "running"

    def _fail(self, status: str) -> None:
        """End the run, with the best weights, or the last good ones if none were scored."""
        self.progress.status = status
        self._go_back("last" if self.progress.best == -math.inf else "best")

    def _go_back(self, to: str) -> None:
        """Load the weights that were kept as "best" or "last"."""
        self.model.load_state_dict(self.kept[to])
        if to == "best":
            self.progress.kept_step = self.progress.best_step

    def _plan(self) -> None:
        """Decide when the learning rate falls and when training ends."""
        state = self.progress
        self._fit_into_time_limit()
        if state.falls_from is None:
            if self._has_stalled():
                self._go_back("best")
                state.ends_at = min(state.ends_at, state.step + state.best_step // 2)
                state.reason = "held-out spectrum"
                self._start_falling()
            elif state.step >= _LEVEL_SHARE * state.ends_at:
                self._start_falling()
        if state.step >= state.ends_at:
            self._finish()

    def _fit_into_time_limit(self) -> None:
        """Late in a run, bring its end forward to the last step that the time allows."""
        state = self.progress
        affordable = state.step * self.schedule.seconds / max(state.seconds, _TINY)
        late = state.falls_from is not None or state.step >= _LEVEL_SHARE * affordable
        if late and affordable < state.ends_at:
            state.ends_at = max(state.step, int(affordable))
            state.reason = "time limit"

    def _has_stalled(self) -> bool:
        """Say whether the held-out score has stopped rising.

        The wait is `patience` checks, or half the steps that led to the best score if that is more.
        """
        state = self.progress
        if self.schedule.patience is None or not self.held_out.any():
            return False
        wait = max(self.schedule.patience * self.schedule.check_every, state.best_step / 2)
        return state.step - state.best_step >= wait

    def _start_falling(self) -> None:
        self.progress.falls_from = self.progress.step
        self._restrict()

    def _finish(self) -> None:
        """End the run, and go back to the best weights if the last are clearly worse."""
        state = self.progress
        state.status = "trained"
        last_score = state.history[-1]["held_out"]
        if self.schedule.patience is None or last_score is None:
            return
        if last_score < state.best - _TOLERATED_DROP * abs(state.best):
            self._go_back("best")

    def _trainable(self) -> Array:
        """Return the mask of the rows that may be trained on now."""
        if self.releases and self.progress.falls_from is not None:
            return np.ones_like(self.held_out)
        return ~self.held_out

    def _restrict(self) -> None:
        for feed in self.feeds:
            feed.restrict(self._trainable())

    def _weights(self) -> Tensors:
        return {name: value.clone() for name, value in self.model.state_dict().items()}

    def _save(self, path: Path) -> None:
        slots = self.optimiser.state_dict()["state"].items()
        moments = {f"{i}.{name}": value for i, slot in slots for name, value in slot.items()}
        groups = {"model": self.model.state_dict(), "optimiser": moments, **self.kept}
        write_checkpoint(path, groups, asdict(self.progress))

    def _restore(self, path: Path) -> None:
        groups, progress = read_checkpoint(path)
        self.progress = Progress(**progress)
        self.kept = {name: groups[name] for name in self.kept}
        self.model.load_state_dict(groups["model"])
        slots: dict[int, Tensors] = {}
        for key, value in groups.get("optimiser", {}).items():
            parameter, name = key.split(".")
            slots.setdefault(int(parameter), {})[name] = value
        self.optimiser.load_state_dict({**self.optimiser.state_dict(), "state": slots})
        self._restrict()


def _minimax_update(shares: Array, agreements: Array) -> Array:
    """Return new shares, moved towards the feeds whose agreement is below the average."""
    average = shares @ agreements
    shortfalls = (average - agreements) / max(average, _TINY)
    moved = shares * np.exp(np.clip(shortfalls, -_MOST_MINIMAX_STEP, _MOST_MINIMAX_STEP))
    return moved / moved.sum()
