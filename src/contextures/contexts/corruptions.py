"""Random corruptions of a table's cells. A source column's features change together."""

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.spatial.distance import cdist

from contextures.contexts.pairs import Augmentation, Likelihoods
from contextures.core.batches import Corruption
from contextures.core.kernels import mean_squared_spread
from contextures.core.sample import Sample, row_keys
from contextures.runtime.checks import check_between
from contextures.runtime.types import Array, Matrix, dense
from contextures.store.registry import saved_as

_DONOR_CELLS = 1 << 22  # bounds the dense copy of the rows that replacements are drawn from
_LEAST_DONORS = 2000  # keeps the replacements varied when the rows are very wide
_INSPECTED_ROWS = 2000  # the rows that are read to see whether a column has only two values
_COUNTED_DRAWS = 5000  # replacements, which tell how often each value is drawn
_LEAST_CHANCE = 1e-15  # a value that is never drawn rules other rows out, but must stay finite


class CellReplacement(Augmentation):
    """Replaces each cell, with probability `rate`, by what `_replacements` draws."""

    strength = ("rate", False)
    sweep = (0.1, 0.2, 0.4, 0.6, 0.8)
    rate: float

    def corruption(self, sample: Sample) -> Corruption:
        rate = check_between("rate", self.rate)
        draw = self._replacements(sample)
        columns, column_of = np.unique(sample.sources, return_inverse=True)

        def corrupt(rows: Array, rng: np.random.Generator) -> Array:
            hit = rng.random((len(rows), len(columns)), dtype=np.float32) < rate
            return np.where(hit[:, column_of], draw(rows, rng), rows).astype(rows.dtype, copy=False)

        return corrupt

    def view_likelihoods(self, sample: Sample) -> Likelihoods:
        """A cell that shows a row's own value favours that row, the more if it is seldom drawn."""
        rate = check_between("rate", self.rate)
        rows, draw = dense(sample.rows), self._replacements(sample)
        columns, column_of = np.unique(sample.sources, return_inverse=True)
        values = _CellValues(rows, column_of)

        def replacements(count: int, rng: np.random.Generator) -> Array:
            some = np.resize(rows, (count, rows.shape[1]))
            return np.broadcast_to(draw(some, rng), some.shape).astype(rows.dtype)

        drawn = values.marks(replacements(_COUNTED_DRAWS, sample.rng("replacements")))
        chances = np.maximum(rate * drawn.mean(axis=0), _LEAST_CHANCE)
        evidence = sp.csr_array((values.marks(rows) * np.log1p((1 - rate) / chances)).T)

        def log_likelihoods(rng: np.random.Generator) -> Array:
            hit = (rng.random(len(columns)) < rate)[column_of]
            views = np.where(hit, replacements(1, rng), rows)
            return (values.marks(views) @ evidence).toarray()

        return log_likelihoods

    def _replacements(self, sample: Sample) -> Corruption:
        """Return a function that draws each cell's replacement from a different random row."""
        columns, column_of = np.unique(sample.sources, return_inverse=True)
        features = np.arange(len(column_of))
        n_donors = max(_LEAST_DONORS, _DONOR_CELLS // len(features))
        donor_rows = sample.rng("donors").permutation(sample.inverse)[:n_donors]
        donors = dense(sample.rows[donor_rows])

        def draw(rows: Array, rng: np.random.Generator) -> Array:
            chosen = rng.integers(len(donors), size=(len(rows), len(columns)))
            return donors[chosen[:, column_of], features]

        return draw


class _CellValues:
    """The distinct values of each column of some `rows`. A column may span several features."""

    def __init__(self, rows: Array, column_of: Array) -> None:
        self.features = [column_of == column for column in range(column_of.max() + 1)]
        self.keys = [pd.Index(np.unique(keys)) for keys in self._keys(rows)]
        self.starts = np.cumsum([0, *map(len, self.keys)])

    def _keys(self, rows: Array) -> list[Array]:
        return [row_keys(np.ascontiguousarray(rows[:, features])) for features in self.features]

    def marks(self, rows: Array) -> sp.csr_array:
        """Mark which of those values each row holds. Shape (rows, values)."""
        pairs = zip(self.keys, self._keys(rows), strict=True)
        places = np.column_stack([known.get_indexer(keys) for known, keys in pairs])
        row, column = np.nonzero(places >= 0)
        marked = (row, self.starts[column] + places[row, column])
        return sp.csr_array((np.ones(len(row)), marked), shape=(len(rows), self.starts[-1]))


@saved_as("CutMix")
class CutMix(CellReplacement):
    """A is the row with some cells replaced by those of other random rows.

    Parameters
    ----------
    rate : float, default=0.4
        The probability that a cell is replaced.
    """

    spec_name = "cutmix"

    def __init__(self, rate: float = 0.4) -> None:
        self.rate = rate


@saved_as("SCARF")
class SCARF(CellReplacement):
    """A is the row with some cells replaced by uniform draws from their columns' ranges.

    A column with two values, or with several features such as a category, takes the cell of a
    random row instead.

    Parameters
    ----------
    rate : float, default=0.6
        The probability that a cell is replaced.
    """

    spec_name = "scarf"

    def __init__(self, rate: float = 0.6) -> None:
        self.rate = rate

    def _replacements(self, sample: Sample) -> Corruption:
        draw_real = super()._replacements(sample)
        low, high = _column_ranges(sample.rows)
        inspected = dense(sample.rows[:_INSPECTED_ROWS])
        has_inner_values = ((inspected != low) & (inspected != high)).any(axis=0)
        is_whole_column = np.bincount(sample.sources)[sample.sources] == 1
        continuous = is_whole_column & has_inner_values

        def draw(rows: Array, rng: np.random.Generator) -> Array:
            return np.where(continuous, rng.uniform(low, high, rows.shape), draw_real(rows, rng))

        return draw


def _column_ranges(rows: Matrix) -> tuple[Array, Array]:
    """Return the least and the greatest value of each feature."""
    if isinstance(rows, np.ndarray):
        return rows.min(axis=0), rows.max(axis=0)
    return rows.min(axis=0).toarray().ravel(), rows.max(axis=0).toarray().ravel()


@saved_as("Mask")
class Mask(CellReplacement):
    """A is the row with some cells hidden, by replacing them with their columns' means.

    Parameters
    ----------
    rate : float, default=0.3
        The probability that a cell is hidden.
    """

    spec_name = "mask"

    def __init__(self, rate: float = 0.3) -> None:
        self.rate = rate

    def _replacements(self, sample: Sample) -> Corruption:
        mean = sample.weights @ sample.rows
        return lambda rows, rng: mean


@saved_as("Noise")
class Noise(Augmentation):
    """A is the row plus Gaussian noise.

    Parameters
    ----------
    scale : float, default=0.5
        The standard deviation of the noise, as a multiple of that of a typical feature.
    """

    spec_name = "noise"
    strength = ("scale", False)
    sweep = (0.1, 0.25, 0.5, 1.0, 2.0)

    def __init__(self, scale: float = 0.5) -> None:
        self.scale = scale

    def corruption(self, sample: Sample) -> Corruption:
        deviation = self._deviation(sample)
        return lambda rows, rng: rows + deviation * rng.standard_normal(rows.shape, rows.dtype)

    def view_likelihoods(self, sample: Sample) -> Likelihoods | None:
        deviation = self._deviation(sample)
        if not deviation:
            return None
        rows = dense(sample.rows) / deviation
        at_rest = -cdist(rows, rows, "sqeuclidean") / 2
        return lambda rng: at_rest + rows @ rng.standard_normal(rows.shape[1])

    def _deviation(self, sample: Sample) -> float:
        typical = np.sqrt(mean_squared_spread(sample.rows, sample.counts) / sample.rows.shape[1])
        return float(check_between("scale", self.scale, 0, np.inf) * typical)
