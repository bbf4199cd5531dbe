"""From a context's batches to an objective's arguments, and to the post-hoc matrices."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from contextures.core.batches import Batches, Partners, partner_sampler
from contextures.core.operator import Operator
from contextures.core.sample import Sample
from contextures.neural.encoder import RowNetwork
from contextures.neural.networks import MLP
from contextures.neural.objectives.base import Objective
from contextures.neural.tensors import tensor
from contextures.runtime.errors import InputError
from contextures.runtime.resources import current
from contextures.runtime.types import Array, dense

POOL = 5000  # rows whose kernel is used at once
Generator = np.random.Generator
#: Applies the encoder and then a head to rows, on all ranks. With `False`, the head alone.
Run = Callable[[Any, nn.Module, bool], Tensor]


def offered(batches: Batches) -> set[str]:
    modes = set()
    if batches.operator is not None:
        modes |= {"kernel", "views", "pair"} if batches.operator.distribution else {"kernel"}
    if batches.corruption is not None:
        modes |= {"views", "pair", "reconstruct"}
    return modes | ({"pair", "target"} if batches.partners else set())


class _Product(torch.autograd.Function):
    """A symmetric matrix, given as a function, times Z."""

    @staticmethod
    def forward(ctx: Any, Z: Tensor, product: Callable[[Tensor], Tensor]) -> Tensor:
        ctx.product = product
        return product(Z)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.product(gradient), None


class Feed(nn.Module):
    """One context under one objective, with the heads that only training needs.

    `rows` are the sample's rows that it may train on.
    """

    def __init__(
        self, batches: Batches, objective: Objective, sample: Sample, features: int, projected: bool
    ) -> None:
        super().__init__()
        usable = [mode for mode in objective.modes if mode in offered(batches)]
        if not usable:
            raise InputError(
                f"{objective!r} needs {_NEEDS[objective.modes[-1]]}, which this context does not "
                "offer. Leave the objective to its default."
            )
        self.batches, self.objective, self.sample, self.mode = batches, objective, sample, usable[0]
        self.partners = batches.partners if self.mode in ("pair", "target") else None
        self.head: nn.Module = nn.Identity()
        width, outputs = sample.rows.shape[1], features
        if self.partners and self.mode == "target":
            values = objective.targets(
                self.partners.values.astype(np.float64), self.partners.classes
            )
            self.partners = Partners(self.partners.rows, values)
            self.head = nn.Linear(features, values.shape[1])
        elif self.mode == "reconstruct":
            self.head = nn.Linear(features, objective.levels * width)
        elif projected:
            outputs = 128
            hidden = nn.Linear(features, 512, bias=False), nn.BatchNorm1d(512), nn.ReLU()
            self.head = nn.Sequential(*hidden, nn.Linear(512, outputs))
        if self.mode == "pair":
            seen = self.partners.values if self.partners else sample.rows
            self.other = RowNetwork(MLP(), seen.shape[1], None, outputs)
            self.other.calibrate(dense(seen[:POOL]).astype(np.float64))
        self.restrict(np.ones(len(sample), bool))

    def restrict(self, allowed: Array) -> None:
        """Train only on the `allowed` rows from now on."""
        self.rows = np.flatnonzero(allowed)
        self._pool: Any = None  # some of those rows, and a function that draws partners among them
        if self.partners:
            self.rows = np.flatnonzero(allowed[self.partners.rows])
        weights = (self.batches.operator or self.sample).weights
        self._mass = np.ones(len(self.rows)) if self.partners else weights[self.rows]
        self._totals = self._mass.cumsum()

    def refresh(self, rng: Generator) -> None:
        """Between rounds of steps, choose the rows among which pairs are drawn from a kernel."""
        by_kernel = self.mode != "kernel" and not self.partners and not self.batches.corruption
        if by_kernel and self.batches.operator and (self._pool is None or len(self.rows) > POOL):
            pool = np.sort(rng.permutation(self.rows)[:POOL])
            self._pool = pool, partner_sampler(self.batches.operator, pool)

    def loss(self, run: Run, encoder: RowNetwork, size: int, rng: Generator) -> Tensor:
        X, corrupt, device = self.sample.rows, self.batches.corruption, encoder.centre.device
        if self.mode == "kernel" and self.batches.operator:
            rows = (
                self.rows if size >= len(self.rows) else np.sort(rng.choice(self.rows, size, False))
            )
            Z = run(X[rows], self.head, True)
            return self.objective.kernel_loss(*_smoothed(self.batches.operator, rows, Z))
        drawn = self.rows[np.searchsorted(self._totals, rng.random(size) * self._totals[-1])]
        if self.partners:
            first, second = X[self.partners.rows[drawn]], self.partners.values[drawn]
        elif corrupt is None:
            pool, partner = self._pool
            mass = self._mass[np.searchsorted(self.rows, pool)]
            drawn = rng.choice(len(pool), size, p=mass / mass.sum())
            first, second = X[pool[drawn]], X[pool[partner(drawn, rng)]]
        elif self.mode == "reconstruct":
            return self._reconstruction(run, encoder, dense(X[drawn]), rng)
        elif self.mode == "views":
            first, second = np.split(corrupt(np.tile(dense(X[drawn]), (2, 1)), rng), 2)
        else:
            first, second = X[drawn], corrupt(dense(X[drawn]), rng)
        if self.mode == "views":
            return self.objective.loss(
                *run(np.vstack([dense(first), dense(second)]), self.head, True).chunk(2)
            )
        other = run(second, self.other, False) if self.mode == "pair" else tensor(second, device)
        return self.objective.loss(run(first, self.head, True), other)

    def _reconstruction(self, run: Run, encoder: RowNetwork, rows: Array, rng: Generator) -> Tensor:
        levels, views = self.objective.levels, [rows]
        for _ in range(levels):
            views.append(self.batches.corruption(views[-1], rng))  # type: ignore[misc]
        outputs = run(np.vstack(views[1:]), self.head, True).view(levels, len(rows), levels, -1)
        own = outputs.diagonal(dim1=0, dim2=2).transpose(1, 2)  # each level through its own head
        return self.objective.loss(own, encoder.standard(tensor(rows, own.device)))

    def pairs(
        self, embed: Callable[[Any], Array], rows: Array, Z: Callable[[], Array]
    ) -> tuple[Array, Array, Array]:
        """Centred (F, G, weights) on `rows`, such that E[FᵀG] estimates B and E[FᵀF] estimates C.

        `Z()` gives the features of all the sample's rows.
        """
        if self.batches.operator:
            operator = self.batches.operator
            F = Z() - operator.weights @ Z()
            weights = operator.weights[rows]
            return F[rows], operator.apply(F)[rows].astype(np.float64), weights / weights.sum()
        rng = self.sample.rng("post-hoc")
        some = np.resize(rows, max(len(rows), min(1024, 8 * len(rows))))
        clean = np.tile(dense(self.sample.rows[some]), (2, 1))
        F = embed(self.batches.corruption(clean, rng))  # type: ignore[misc]
        weights = np.tile(self.sample.counts[some], 2) / (2 * self.sample.counts[some].sum())
        F -= weights @ F
        return F, np.roll(F, len(some), axis=0), weights


_NEEDS = {
    "kernel": "a kernel, as Neighbors or RBF has",
    "views": "pairs of rows, as a conditional distribution or an augmentation gives",
    "pair": "pairs, as a conditional distribution or an augmentation gives",
    "target": "a value to predict, as Labels, Teacher or Paired has",
    "reconstruct": "an augmentation, such as Mask or PatchMask",
}


def _smoothed(operator: Operator, rows: Array, Z: Tensor) -> tuple[Tensor, Tensor]:
    """Centred outputs and TT* of them, scaled so that a plain mean is the expectation."""
    backend, mass = current().backend, float(operator.weights[rows].sum())
    weights = tensor(operator.weights[rows, None] / mass, Z.device)
    Z = (Z - (weights * Z).sum(dim=0)) * (len(rows) * weights).sqrt()
    apply = operator.block_product(rows)

    def product(V: Tensor) -> Tensor:
        return tensor(
            backend.get(apply(backend.put(V.detach().cpu().numpy(), operator.dtype))), V.device
        )

    smoothed = _Product.apply(Z, product) / mass
    if mass < 0.8:  # a row always meets itself, which dividing by `mass` would overrate
        own = tensor(operator.own_share[rows, None], Z.device)
        smoothed = smoothed - (1 / mass - 1) * own * Z
    return Z, smoothed
