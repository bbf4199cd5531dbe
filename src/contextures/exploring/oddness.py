"""Rows that are far from all the others, and what makes them so."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from contextures.data.input import Input
from contextures.exploring.contents import Content, content_of, joined_cells
from contextures.exploring.reasons.cells import odd_cells
from contextures.exploring.reasons.traits import odd_traits
from contextures.exploring.space import Space
from contextures.exploring.spelling import Spelling
from contextures.runtime.types import Array

N_LISTED = 30
_N_AVERAGED = 10  # neighbours, so that a few odd rows cannot vouch for each other
_FENCE = 3.0  # in interquartile ranges above the upper quartile: Tukey's "far out"
_LEAST_STANDING_OUT = 1.25  # where nearly all rows are equally far apart, the fence is too close
_LEAST_LENGTH = 0.3  # of the median vector's
_TINY = 1e-12


@dataclass(frozen=True)
class OddRow:
    """One of the oddest rows. Rows are positions among the input rows.

    Attributes:
        reason: what makes it odd, in sentences that may quote the data.
        nearest: the row most like it.
        stands_out: False if it is only the far end of the ordinary rows, which any data has.
    """

    row: int
    reason: str
    nearest: int
    stands_out: bool


@dataclass(frozen=True, eq=False)
class Gauge:
    """The `usual` row's distance from its neighbours, and the `fence` past which one stands out."""

    usual: float
    fence: float
    least_length: float | None
    spelling: Spelling | None

    def of_others(self, distances: Array, vectors: Array, texts: pd.Series | None) -> Array:
        """Return the oddness of some other rows, given the `distances` to their nearest."""
        means = _mean_distances(distances, vectors, self.least_length)
        if self.spelling:
            means = means * self.spelling.surprises(texts, are_own=False)
        return (means + _TINY) / self.usual


@dataclass(frozen=True, eq=False)
class Oddness:
    """How odd the rows are.

    Attributes:
        of_rows: each input row's distance from its neighbours, where the median row has 1. For a
            text, that is multiplied by how unusual its spelling is.
        oddest: up to 30 rows, the oddest first and none an exact copy of another.
        n_standing_out: how many of all the rows stand out.
        stand_out: whether each input row does.
        gauge: measures other rows in the same way, unless these were too few.
    """

    of_rows: Array
    oddest: list[OddRow]
    n_standing_out: int
    stand_out: Array
    gauge: Gauge | None


def find_oddness(data: Input, space: Space) -> Oddness:
    """Measure the oddness of the rows of `data`, of which `space` was made."""
    if len(space) < 3:
        return Oddness(np.ones(len(data)), [], 0, np.zeros(len(data), bool), None)
    content = content_of(data, space)
    least_length, spelling = _least_length(space, content), None
    distances = _mean_distances(space.neighbours.distances, space.vectors, least_length)
    inverse, first_rows = space.inverse, space.first_rows
    if content is Content.TEXTS:  # texts of unknown words may differ and yet share a vector
        inverse, texts = pd.factorize(joined_cells(data, space.columns))
        first_rows = np.unique(inverse, return_index=True)[1]
        spelling = Spelling.of(pd.Series(texts))
        distances = distances[space.inverse[first_rows]] * spelling.surprises(pd.Series(texts))
    usual = float(np.median(distances + _TINY))
    oddness = (distances + _TINY) / usual
    lower, upper = np.quantile(oddness, [0.25, 0.75])
    fence = max(upper + _FENCE * (upper - lower), _LEAST_STANDING_OUT)
    stands_out = oddness > fence
    n_listed = min(N_LISTED, 1 + len(space) // 10)
    listed = np.argsort(-oddness, kind="stable")[:n_listed]
    rows = first_rows[listed]
    nearest = space.first_rows[space.neighbours.rows[space.inverse[rows], 0]]
    if content is Content.CELLS:
        reasons = odd_cells(data, space, rows)
    else:
        reasons, are_empty = odd_traits(data, space, rows, content)
        stands_out[listed] |= are_empty
    parts = rows.tolist(), reasons, nearest.tolist(), stands_out[listed].tolist()
    oddest = [OddRow(*each) for each in zip(*parts, strict=True)]
    stand_out, gauge = stands_out[inverse], Gauge(usual, fence, least_length, spelling)
    return Oddness(oddness[inverse], oddest, int(stand_out.sum()), stand_out, gauge)


def _mean_distances(distances: Array, vectors: Array, least_length: float | None) -> Array:
    means = distances[:, :_N_AVERAGED].mean(axis=1)
    if least_length is None:
        return means
    return means / np.maximum(np.linalg.norm(vectors, axis=1), least_length)


def _least_length(space: Space, content: Content) -> float | None:
    """Where words are counted, a text of rare ones has a short vector, close to all the others."""
    counts_words = space.preparation is not None and space.preparation.columns_of("text")
    if content is not Content.TEXTS or not counts_words:
        return None
    return _LEAST_LENGTH * float(np.median(np.linalg.norm(space.vectors, axis=1))) + _TINY
