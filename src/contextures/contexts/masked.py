"""Contexts that hide some columns at random before they measure distance."""

from typing import Any

import numpy as np

from contextures.contexts.neighbors import NeighborRule
from contextures.contexts.rbf import GaussianMean, gaussian_transition, resolved_gamma
from contextures.core.context import Context, Trait
from contextures.core.maps import RowMap
from contextures.core.operator import Operator
from contextures.core.sample import Sample
from contextures.operators.transitions import SparseTransition
from contextures.runtime.checks import check_between, check_count
from contextures.runtime.notices import Code
from contextures.runtime.types import Array
from contextures.search.graph import NeighborMean, conditionals, search_sample
from contextures.store.registry import saved_as

_ANCHORS = 1000  # the rows that A ranges over under the landmark solver, which bounds the cost
_MOST_MASKS = 1000  # each mask costs its own pass over the distances


def draw_masks(sample: Sample, rate: float, n_masks: int) -> tuple[Array, Array]:
    """Draw masks, and return the distinct ones, of shape (m, p), and each one's share of draws.

    A mask is True at the features that it keeps. A column's features are kept or hidden together.
    """
    columns, column_of = np.unique(sample.sources, return_inverse=True)
    n_hidden = round(check_between("rate", rate) * len(columns))
    if rate > 0:
        n_hidden = max(n_hidden, 1)
    n_hidden = min(n_hidden, len(columns) - 1)  # a distance needs at least one column
    shape = (check_count("n_masks", n_masks, 1, _MOST_MASKS), len(columns))
    kept = sample.rng("masks").random(shape).argsort(axis=1) >= n_hidden
    masks, counts = np.unique(kept, axis=0, return_counts=True)
    return masks[:, column_of], counts / n_masks


@saved_as("MaskedRBF")
class MaskedRBF(Context):
    """The mean of `RBF`'s conditionals over random masks that each hide some columns.

    Under the landmark solver, A ranges over 1,000 random rows.

    Parameters
    ----------
    gamma : float, optional
        The scale of the squared distances, as in `RBF`. By default it is taken from the data.
    rate : float, default=0.2
        The share of the columns that each mask hides.
    n_masks : int, default=20
        The number of masks to draw.
    """

    spec_name = "masked_rbf"
    spec_aliases = {"masks": "n_masks"}
    strength = ("gamma", True)
    traits = frozenset({Trait.KERNEL, Trait.VIEWS})

    def __init__(self, gamma: float | None = None, rate: float = 0.2, n_masks: int = 20) -> None:
        self.gamma = gamma
        self.rate = rate
        self.n_masks = n_masks

    def operator(self, sample: Sample) -> Operator:
        masks, shares = draw_masks(sample, self.rate, self.n_masks)
        anchors = sample
        if sample.sketcher and len(sample) > _ANCHORS:
            anchors = sample.pilot().subset(np.arange(_ANCHORS))
            sample.ledger.approximate = True
            sample.ledger.note(
                Code.APPROXIMATE,
                f"{self!r} drew A from {_ANCHORS:,} random rows, which lowers the singular values "
                "of rare rows by an amount that was not estimated.",
            )
        gamma = resolved_gamma(self.gamma, sample)
        law = GaussianMean(gamma, anchors.rows, anchors.counts, np.zeros((0, 0)), masks, shares)
        return gaussian_transition(law, sample)


@saved_as("MaskedNeighbors")
class MaskedNeighbors(NeighborRule):
    """The mean of `Neighbors`' conditionals over random masks that each hide some columns.

    Parameters
    ----------
    n_neighbors : int, default=30
        The number of nearest rows under each mask.
    rate : float, default=0.2
        The share of the columns that each mask hides.
    n_masks : int, default=20
        The number of masks to draw.
    """

    spec_name = "masked_neighbors"
    spec_aliases = {"k": "n_neighbors", "masks": "n_masks"}

    def __init__(self, n_neighbors: int = 30, rate: float = 0.2, n_masks: int = 20) -> None:
        self.n_neighbors = n_neighbors
        self.rate = rate
        self.n_masks = n_masks

    def operator(self, sample: Sample) -> Operator:
        k = self._width(sample)
        masks, shares = draw_masks(sample, self.rate, self.n_masks)
        P: Any = 0
        indexes = []
        for mask, share in zip(masks, shares, strict=True):
            index, found = search_sample(sample, k, mask.tobytes(), columns=np.flatnonzero(mask))
            P = share * conditionals(found, k, sample.counts) + P
            indexes.append(index)
        self._note_groups(P, sample)

        def expectation(values: Array) -> RowMap:
            return NeighborMean(indexes, shares, k, sample.counts, values)

        return SparseTransition(P, sample.weights, expectation, sample.dtype)
