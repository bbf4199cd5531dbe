"""From a context's batches to an objective's arguments, and to the post-hoc matrices."""

from collections.abc import Callable
from contextvars import copy_context
from typing import Any

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn

from contextures.core.batches import Batches, DeviceCorruption, Partners, partner_sampler
from contextures.core.operator import Operator
from contextures.core.sample import Sample
from contextures.neural.encoder import RowNetwork
from contextures.neural.networks import MLP
from contextures.neural.objectives.base import Objective
from contextures.neural.tensors import tensor
from contextures.runtime.advice import (
    in_lines,
    retry,
)
from contextures.runtime.errors import InputError
from contextures.runtime.resources import current
from contextures.runtime.types import Array, Matrix, dense

POOL = 5000  # rows whose kernel is used at once
Generator = np.random.Generator
#: Applies the encoder and then a head to rows, on all ranks. With `False`, the head alone.
Run = Callable[[Any, nn.Module, bool], Tensor]

# The projector between an image network's features and its objective.
_PROJECTOR_HIDDEN = 512
_PROJECTOR_OUTPUTS = 128

# To estimate an augmentation's moments from few rows, each row gives several pairs of views.
_WANTED_POST_HOC_PAIRS = 1024
_MOST_PAIRS_PER_ROW = 8

# A batch with less of the sample's weight than this is corrected for rows meeting themselves.
_NEARLY_ALL_MASS = 0.8
_LEAST_SKILL = 1e-4  # keeps the reward the top direction, even if it foretells nothing


def offered(batches: Batches) -> set[str]:
    """Return the modes of `Objective` that a context can serve."""
    modes = set()
    if batches.operator is not None:
        modes.add("kernel")
        if batches.operator.distribution:
            modes |= {"views", "pair"}
    if batches.corruption is not None:
        modes |= {"views", "pair", "reconstruct"}
    if batches.partners:
        modes |= {"pair", "target"}
    if batches.comparisons is not None:
        modes.add("compare")
    return modes


class _Product(torch.autograd.Function):
    """A symmetric matrix, given as a function, times Z."""

    @staticmethod
    def forward(ctx: Any, Z: Tensor, product: Callable[[Tensor], Tensor]) -> Tensor:
        # A GPU's backward pass runs on a thread of its own, which must see our resources too.
        ctx.resources, ctx.product = copy_context(), product
        return product(Z)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.resources.run(ctx.product, gradient), None


class Feed(nn.Module):
    """One term of the loss: a context under an objective, with the heads that training needs.

    `features` is the encoder's width. With `projected`, an objective that has no linear head sees
    the features through a projector.

    Attributes
    ----------
    mode : str
        The first of the objective's modes that the context offers.
    partners : Partners or None
        The context's given pairs, if the mode uses them.
    head : torch.nn.Module
        What is applied to the encoder's features before the objective.
    other : RowNetwork
        In the mode "pair", the second network, which reads A.
    rows : ndarray
        The indices of the rows that it may train on, or with `partners`, of the pairs.
    """

    def __init__(
        self, batches: Batches, objective: Objective, sample: Sample, features: int, projected: bool
    ) -> None:
        super().__init__()
        usable = [mode for mode in objective.modes if mode in offered(batches)]
        if not usable:
            raise InputError(
                in_lines(
                    f"{objective!r} needs {_NEEDS[objective.modes[-1]]}, which this context does "
                    "not offer. Name a context that does.",
                    retry("Or take the context's own objective", objective=None),
                )
            )
        self.batches = batches
        self.objective = objective
        self.sample = sample
        self.mode = usable[0]
        self.partners = batches.partners if self.mode in ("pair", "target") else None
        self.head: nn.Module = nn.Identity()
        outputs = features
        if self.partners and self.mode == "target":
            values = objective.targets(
                self.partners.values.astype(np.float64), self.partners.classes
            )
            self.partners = Partners(self.partners.rows, values)
            self.head = nn.Linear(features, values.shape[1])
        elif self.mode == "reconstruct":
            self.head = objective._decoder(features, objective.levels * sample.rows.shape[1])
        elif self.mode == "compare" and batches.comparisons is not None:
            self.partners = Partners(batches.comparisons[:, 0], batches.comparisons[:, 1])
            self.head = nn.Linear(features, 1, bias=False)
        elif projected:
            outputs = _PROJECTOR_OUTPUTS
            self.head = nn.Sequential(
                nn.Linear(features, _PROJECTOR_HIDDEN, bias=False),
                nn.BatchNorm1d(_PROJECTOR_HIDDEN),
                nn.ReLU(),
                nn.Linear(_PROJECTOR_HIDDEN, outputs),
            )
        if self.mode == "pair":
            seen = self.partners.values if self.partners else sample.rows
            self.other = RowNetwork(MLP(), seen.shape[1], None, outputs)
            self.other.calibrate(dense(seen[:POOL]).astype(np.float64))
        self.restrict(np.ones(len(sample), bool))

    def restrict(self, allowed: Array) -> None:
        """From now on, train only on the rows in the mask `allowed`."""
        if self.partners:
            self.rows = np.flatnonzero(allowed[self.partners.rows])
            self._mass: Array = np.ones(len(self.rows))
        else:
            self.rows = np.flatnonzero(allowed)
            self._mass = (self.batches.operator or self.sample).weights[self.rows]
        self._totals = self._mass.cumsum()
        self._pool: Any = None  # some of those rows, and a function that draws partners among them

    def refresh(self, rng: Generator) -> None:
        """Between rounds of steps, choose the rows among which pairs are drawn from a kernel."""
        if self.mode == "kernel" or self.partners or self.batches.corruption:
            return
        pool_holds_every_row = self._pool is not None and len(self.rows) <= POOL
        if self.batches.operator and not pool_holds_every_row:
            pool = np.sort(rng.permutation(self.rows)[:POOL])
            self._pool = pool, partner_sampler(self.batches.operator, pool)

    def loss(self, run: Run, encoder: RowNetwork, size: int, rng: Generator) -> Tensor:
        """Draw a batch of `size` rows, and return the objective's loss on it."""
        if self.mode == "kernel" and self.batches.operator:
            return self._kernel_loss(run, self.batches.operator, size, rng)
        drawn = self.rows[np.searchsorted(self._totals, rng.random(size) * self._totals[-1])]
        if self.mode == "reconstruct":
            return self._reconstruction(run, encoder, dense(self.sample.rows[drawn]), rng)

        if self.mode == "views":
            return self.objective.loss(*run(self._two_views(drawn, rng), self.head, True).chunk(2))
        if self.mode == "compare" and self.partners:
            both = np.append(self.partners.rows[drawn], self.partners.values[drawn])
            return self.objective.loss(*run(self.sample.rows[both], self.head, True).chunk(2))
        first, second = self._draw_pairs(drawn, rng)
        if self.mode == "pair":
            other = run(second, self.other, False)
        else:
            other = tensor(second, encoder.centre.device)
        return self.objective.loss(run(first, self.head, True), other)

    def _kernel_loss(self, run: Run, operator: Operator, size: int, rng: Generator) -> Tensor:
        rows = self.rows
        if size < len(rows):
            rows = np.sort(rng.choice(rows, size, replace=False))
        Z = run(self.sample.rows[rows], self.head, True)
        return self.objective.kernel_loss(*_smoothed(operator, rows, Z))

    def _two_views(self, drawn: Array, rng: Generator) -> Array | Tensor:
        """Return one view of each of as many rows as are `drawn`, followed by another of each."""
        corrupt = self.batches.corruption
        if corrupt is None:
            return np.vstack([dense(side) for side in self._draw_pairs(drawn, rng)])
        rows = dense(self.sample.rows[drawn])
        if isinstance(corrupt, DeviceCorruption):
            return corrupt.on_device(corrupt.put(rows).repeat(2, 1), rng)
        return corrupt(np.tile(rows, (2, 1)), rng)

    def _draw_pairs(self, drawn: Array, rng: Generator) -> tuple[Matrix, Matrix]:
        """Return the two sides of as many pairs as there are `drawn` indices."""
        X = self.sample.rows
        if self.partners:
            return X[self.partners.rows[drawn]], self.partners.values[drawn]
        corrupt = self.batches.corruption
        if corrupt is None:
            # A kernel gives partners only within the pool, so the rows are drawn again from it.
            pool, draw_partners = self._pool
            mass = self._mass[np.searchsorted(self.rows, pool)]
            positions = rng.choice(len(pool), len(drawn), p=mass / mass.sum())
            return X[pool[positions]], X[pool[draw_partners(positions, rng)]]
        return X[drawn], corrupt(dense(X[drawn]), rng)

    def _reconstruction(self, run: Run, encoder: RowNetwork, rows: Array, rng: Generator) -> Tensor:
        corrupt = self.batches.corruption
        assert corrupt is not None  # only an augmentation offers this mode
        levels = self.objective.levels
        views = [rows]
        for _ in range(levels):
            views.append(corrupt(views[-1], rng))
        outputs = run(np.vstack(views[1:]), self.head, True).view(levels, len(rows), levels, -1)
        own = outputs.diagonal(dim1=0, dim2=2).transpose(1, 2)  # each level through its own head
        clean, corrupted = (encoder.standard(tensor(each, own.device)) for each in views[:2])
        return self.objective._reconstruction_loss(own, clean, corrupted)

    def pairs(
        self, embed: Callable[[Any], Array], rows: Array, Z: Callable[[], Array]
    ) -> tuple[Array, Array, Array]:
        """Return centred features (F, G, weights) of `rows`, for the post-hoc eigenproblem.

        Under the weights, E[FᵀG] estimates the matrix B of `Moments`, and E[FᵀF] estimates C.
        `Z()` gives the features of all the sample's rows.
        """
        if self.batches.operator:
            operator = self.batches.operator
            F = Z() - operator.weights @ Z()
            weights = operator.weights[rows]
            return F[rows], operator.apply(F)[rows].astype(np.float64), weights / weights.sum()
        if self.mode == "compare":
            return self._along_reward(rows, Z())
        corrupt = self.batches.corruption
        assert corrupt is not None  # a context without a kernel is an augmentation
        rng = self.sample.rng("post-hoc")
        wanted = min(_WANTED_POST_HOC_PAIRS, _MOST_PAIRS_PER_ROW * len(rows))
        some = np.resize(rows, max(len(rows), wanted))
        clean = np.tile(dense(self.sample.rows[some]), (2, 1))
        F = embed(corrupt(clean, rng))
        weights = np.tile(self.sample.counts[some], 2) / (2 * self.sample.counts[some].sum())
        F -= weights @ F
        other_views = np.roll(F, len(some), axis=0)
        return F, other_views, weights

    def _along_reward(self, rows: Array, Z: Array) -> tuple[Array, Array, Array]:
        """Agree only with the head's reward, as far as that foretells the wins of `rows`."""
        assert self.partners is not None
        weights = self.sample.weights
        F = Z - weights @ Z
        (head,) = self.head.parameters()
        reward = F @ head.detach().cpu().numpy()[0]
        own = np.isin(self.partners.rows, rows)
        margins = reward[self.partners.rows[own]] - reward[self.partners.values[own]]
        right = expit(margins).mean() if own.any() else 0.5
        projection = np.outer(reward, (weights * reward) @ F) / max(weights @ reward**2, 1e-300)
        return F, max(2 * right - 1, _LEAST_SKILL) * projection, weights


_NEEDS = {
    "kernel": "a kernel, as Neighbors or RBF has",
    "views": "pairs of rows, as a conditional distribution or an augmentation gives",
    "pair": "pairs, as a conditional distribution or an augmentation gives",
    "target": "a value to predict, as Labels, Teacher or Paired has",
    "reconstruct": "an augmentation, such as Mask or PatchMask",
    "compare": "pairs of which one is preferred, as Preferences has",
}


def _smoothed(operator: Operator, rows: Array, Z: Tensor) -> tuple[Tensor, Tensor]:
    """Return the centred outputs and TT* of them, scaled so that a mean is the expectation."""
    backend = current().backend
    mass = float(operator.weights[rows].sum())
    weights = tensor(operator.weights[rows, None] / mass, Z.device)
    Z = (Z - (weights * Z).sum(dim=0)) * (len(rows) * weights).sqrt()
    apply = operator.block_product(rows)

    def product(V: Tensor) -> Tensor:
        V = V.detach().to(getattr(torch, np.dtype(operator.dtype).name))
        return tensor(apply(V.numpy() if backend.on_host else V), V.device)

    smoothed = _Product.apply(Z, product) / mass
    if mass < _NEARLY_ALL_MASS:
        # A row is always in its own batch, so dividing by `mass` overrates its own term.
        own = tensor(operator.own_share[rows, None], Z.device)
        smoothed = smoothed - (1 / mass - 1) * own * Z
    return Z, smoothed
