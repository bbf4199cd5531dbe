"""The one training loop.

The learning rate warms up, stays level until the held-out spectrum stops rising or most of the
budget is spent, and then falls to zero. Each step's randomness depends only on the seed and the
step's number, which is what lets a resumed run repeat an unbroken one.
"""

import math
import time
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
from contextures.runtime.progress import stage
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array

_WARM_UP, _LEVEL_SHARE, _SAVE_SECONDS = 50, 0.65, 5.0


@dataclass(frozen=True)
class Schedule:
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
    """Each feed's agreement on training rows, and the terms of the mix's on held-out rows."""

    trained: Array
    held_out: Array | None
    details: dict[str, Any] = field(default_factory=dict)


@dataclass
class Progress:
    """All that a resumed run needs, beside tensors. The rate falls from the step `falls_from`."""

    shares: list[float]
    ends_at: int
    step: int = 0
    seconds: float = 0.0
    falls_from: int | None = None
    best: float = -math.inf
    best_step: int = 0
    kept_step: int = 0  # of the last check that the weights passed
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
        self.encoder, self.feeds, self.sample, self.schedule = encoder, feeds, sample, schedule
        self.held_out, self.ranks, self.minimax = held_out, ranks, shares is None
        self.model = nn.ModuleList([encoder, *feeds]).to(ranks.device)
        self.parameters = [p for p in self.model.parameters() if p.requires_grad]
        self.optimiser = torch.optim.AdamW(
            self.parameters, betas=(0.9, 0.98), weight_decay=schedule.weight_decay, fused=True
        )
        equal = np.full(len(feeds), 1 / len(feeds))
        self.progress = Progress((equal if shares is None else shares).tolist(), schedule.steps)
        self.kept = {"best": self._weights(), "last": self._weights()}
        # A kernel's spectrum is taken on all rows anyway, so the last phase may use them all.
        self.releases = all(feed.batches.operator for feed in feeds)
        self._restrict()

    def train(self, checkpoint: Path | None, resume: bool) -> Progress:
        if checkpoint and resume and can_resume(checkpoint):
            self._restore(checkpoint)
        state, saved = self.progress, -math.inf
        started = time.monotonic() - state.seconds
        rounds = -(-(self.schedule.steps - state.step) // self.schedule.check_every)
        with stage("Training", rounds) as advance:
            if not state.history:
                self._check(None)
            while state.status == "running":
                loss = self._round()
                state.seconds = self.ranks.agreed(time.monotonic() - started)
                if state.status == "running":
                    self._check(loss)
                if state.status == "running":
                    self._plan()
                due = time.monotonic() - saved > _SAVE_SECONDS or state.status != "running"
                if checkpoint and due and self.ranks.rank == 0:
                    self._save(checkpoint)
                    saved = time.monotonic()
                advance()
        return state

    def loss(self, rng: np.random.Generator) -> Tensor:
        pairs = zip(self.feeds, self.progress.shares, strict=True)
        size = self.schedule.batch_size
        terms = [share * feed.loss(self._run, self.encoder, size, rng) for feed, share in pairs]
        return terms[0] if len(terms) == 1 else torch.stack(terms).sum()

    def _run(self, rows: Any, head: nn.Module, encode: bool) -> Tensor:
        def forward(part: Tensor) -> Tensor:
            with torch.autocast(part.device.type, torch.bfloat16, self.schedule.half_precision):
                return head(self.encoder(part) if encode else part).float()

        return self.ranks.forward(forward, tensor(rows, self.ranks.device))

    def _round(self) -> float:
        state, losses = self.progress, []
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
            if not math.isfinite(
                losses[-1] + nn.utils.clip_grad_norm_(self.parameters, 100.0, foreach=True).item()
            ):
                self._fail("diverged")
                break
            self.optimiser.step()
        self.ranks.share(self.model.buffers())
        return float(np.mean(losses))

    def _rate(self) -> float:
        state = self.progress
        warm = min(1.0, (state.step + 1) / min(_WARM_UP, 1 + self.schedule.steps // 10))
        if state.falls_from is None:
            return warm
        return warm * (state.ends_at - state.step) / (state.ends_at - state.falls_from)

    def embed(self, rows: Any, size: int = 1024) -> Array:
        self.model.eval()
        with torch.no_grad():
            parts = [self._run(rows[at], nn.Identity(), True) for at in blocks(rows.shape[0], size)]
        return torch.cat(parts).cpu().numpy().astype(np.float64)

    def moments(
        self, most: int, embed: Callable[[Any], Array] | None = None
    ) -> tuple[Moments, Moments | None]:
        """On up to `most` training rows, and on the held-out ones if they still are."""
        embed = embed or self.embed
        everywhere = cache(lambda: embed(self.sample.rows))
        released = self.releases and self.progress.falls_from is not None
        trained = self.sample.rng("checked").permutation(np.flatnonzero(released | ~self.held_out))
        sets = [trained if self.releases else trained[:most]]
        sets += [np.flatnonzero(self.held_out)] * bool(not released and self.held_out.any())
        found = [
            Moments.of([feed.pairs(embed, rows, everywhere) for feed in self.feeds])
            for rows in sets
        ]
        return found[0], found[1] if len(found) > 1 else None

    def _measure(self, shares: Array) -> Measures:
        trained, held = self.moments(1024)
        directions = trained.directions(shares, self.sample.dimension)
        values = None if held is None else shares @ held.quotients(directions)
        return Measures(trained.quotients(directions).sum(axis=1), values)

    def _outputs(self) -> Tensor:
        rows = self.sample.rows[:: 1 + len(self.sample) // 256]
        return self._run(rows, self.feeds[0].head, True)

    def _check(self, loss: float | None) -> None:
        """Record the spectra, look for collapse, keep the best weights and move minimax weights."""
        state, shares = self.progress, np.array(self.progress.shares)
        if self._is_broken():
            return
        found = self._measure(shares)
        traces, values, state.kept_step = found.trained, found.held_out, state.step
        score = None if values is None else self.ranks.agreed(float(values.sum()))
        record = {"step": state.step, "seconds": state.seconds, "loss": loss, **found.details}
        state.history.append({**record, "trained": float(shares @ traces), "held_out": score})
        self.kept["last"] = self._weights()
        if values is not None and score is not None and score > state.best:
            state.best, state.best_step, state.held_out_values = score, state.step, values.tolist()
            self.kept["best"] = self.kept["last"]
        if self.minimax and state.step:
            shares *= np.exp(
                np.clip((shares @ traces - traces) / max(shares @ traces, 1e-9), -0.5, 0.5)
            )
            state.shares = (shares / shares.sum()).tolist()

    def _is_broken(self) -> bool:
        """Judged on the raw outputs, since whitening would blow up whatever is left of them."""
        state, feed = self.progress, self.feeds[0]
        self.model.eval()
        with torch.no_grad():
            Z = self._outputs().double()
        variance, size = float(Z.var(dim=0).mean()), float(Z.square().mean())
        if state.first_variance is None:
            state.first_variance = variance
        shrunk = feed.objective.unit_variance and variance < min(1e-3, 0.05 * state.first_variance)
        if not math.isfinite(size):
            self._fail("diverged")
        elif state.step and (shrunk or variance <= 1e-7 * size):
            self._fail("collapsed")
        return state.status != "running"

    def _fail(self, status: str) -> None:
        self.progress.status = status
        self._go_back("last" if self.progress.best == -math.inf else "best")

    def _go_back(self, to: str) -> None:
        self.model.load_state_dict(self.kept[to])
        if to == "best":
            self.progress.kept_step = self.progress.best_step

    def _plan(self) -> None:
        """Decide when the rate falls and when training ends."""
        state, schedule = self.progress, self.schedule
        affordable = state.step * schedule.seconds / max(state.seconds, 1e-9)
        late = state.falls_from is not None or state.step >= _LEVEL_SHARE * affordable
        if late and affordable < state.ends_at:
            state.ends_at, state.reason = max(state.step, int(affordable)), "time limit"
        stalled = (
            schedule.patience is not None
            and self.held_out.any()
            and (
                state.step - state.best_step
                >= max(schedule.patience * schedule.check_every, state.best_step / 2)
            )
        )
        if state.falls_from is None and (stalled or state.step >= _LEVEL_SHARE * state.ends_at):
            if stalled:
                self._go_back("best")
                state.ends_at = min(state.ends_at, state.step + state.best_step // 2)
                state.reason = "held-out spectrum"
            state.falls_from = state.step
            self._restrict()
        if state.step >= state.ends_at:
            state.status = "trained"
            last, least = state.history[-1]["held_out"], state.best - 0.02 * abs(state.best)
            if schedule.patience is not None and last is not None and last < least:
                self._go_back("best")

    def _restrict(self) -> None:
        released = self.releases and self.progress.falls_from is not None
        for feed in self.feeds:
            feed.restrict(released | ~self.held_out)

    def _weights(self) -> Tensors:
        return {name: value.clone() for name, value in self.model.state_dict().items()}

    def _save(self, path: Path) -> None:
        slots = self.optimiser.state_dict()["state"].items()
        moments = {f"{i}.{name}": value for i, slot in slots for name, value in slot.items()}
        groups = {"model": self.model.state_dict(), "optimiser": moments, **self.kept}
        write_checkpoint(path, groups, asdict(self.progress))

    def _restore(self, path: Path) -> None:
        groups, progress = read_checkpoint(path)
        self.progress, self.kept = Progress(**progress), {name: groups[name] for name in self.kept}
        self.model.load_state_dict(groups["model"])
        slots: dict[int, Tensors] = {}
        for key, value in groups.get("optimiser", {}).items():
            slots.setdefault(int(key.split(".")[0]), {})[key.split(".")[1]] = value
        self.optimiser.load_state_dict({**self.optimiser.state_dict(), "state": slots})
        self._restrict()
