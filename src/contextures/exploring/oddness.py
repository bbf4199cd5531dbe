"""Rows that are far from all the others, and what makes them so."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from contextures.data.input import Input
from contextures.exploring.contents import Content, content_of, joined_cells
from contextures.exploring.reasons.cells import odd_cells
from contextures.exploring.reasons.traits import odd_traits
from contextures.exploring.space import Space
from contextures.exploring.spelling import surprises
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
class Oddness:
    """How odd the rows are.

    Attributes:
        of_rows: each input row's distance from its neighbours, where the median row has 1. For a
            text, that is multiplied by how unusual its spelling is.
        oddest: up to 30 rows, the oddest first and none an exact copy of another.
        n_standing_out: how many of all the input rows stand out.
    """

    of_rows: Array
    oddest: list[OddRow]
    n_standing_out: int


def find_oddness(data: Input, space: Space) -> Oddness:
    """Measure the oddness of the rows of `data`, of which `space` was made."""
    if len(space) < 3:
        return Oddness(np.ones(len(data)), [], 0)
    content = content_of(data, space)
    if content is Content.TEXTS:  # texts of unknown words may differ and yet share a vector
        inverse, texts = pd.factorize(joined_cells(data, space.columns))
        first_rows = np.unique(inverse, return_index=True)[1]
        distances = _between_texts(space)[space.inverse[first_rows]] * surprises(pd.Series(texts))
    else:
        inverse, first_rows, distances = space.inverse, space.first_rows, _mean_distances(space)
    oddness = (distances + _TINY) / np.median(distances + _TINY)
    lower, upper = np.quantile(oddness, [0.25, 0.75])
    stands_out = oddness > max(upper + _FENCE * (upper - lower), _LEAST_STANDING_OUT)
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
    return Oddness(oddness[inverse], oddest, int(stands_out[inverse].sum()))


def _mean_distances(space: Space) -> Array:
    return space.neighbours.distances[:, :_N_AVERAGED].mean(axis=1)


def _between_texts(space: Space) -> Array:
    """Where words are counted, a text of rare ones has a short vector, close to all the others."""
    if space.preparation is None or not space.preparation.columns_of("text"):
        return _mean_distances(space)
    lengths = np.linalg.norm(space.vectors, axis=1)
    return _mean_distances(space) / np.maximum(lengths, _LEAST_LENGTH * np.median(lengths) + _TINY)
