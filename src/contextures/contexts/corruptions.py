"""Random corruptions of a table's cells. A source column's features change together."""

import numpy as np

from contextures.contexts.pairs import Augmentation
from contextures.core.batches import Corruption
from contextures.core.kernels import mean_squared_spread
from contextures.core.sample import Sample
from contextures.runtime.checks import check_between
from contextures.runtime.registry import saved_as
from contextures.runtime.types import Array, dense


class CellReplacement(Augmentation):
    """Replaces each cell, with probability `rate`, by what `_replacements` draws."""

    strength = ("rate", False)
    sweep = (0.1, 0.2, 0.4, 0.6, 0.8)
    rate: float

    def corruption(self, sample: Sample) -> Corruption:
        rate, draw = check_between("rate", self.rate), self._replacements(sample)
        source = np.unique(sample.sources, return_inverse=True)[1]

        def corrupt(rows: Array, rng: np.random.Generator) -> Array:
            hit = rng.random((len(rows), source.max() + 1), dtype=np.float32) < rate
            return np.where(hit[:, source], draw(rows, rng), rows).astype(rows.dtype, copy=False)

        return corrupt

    def _replacements(self, sample: Sample) -> Corruption:
        """Each cell from a random row of its own."""
        source = np.unique(sample.sources, return_inverse=True)[1]
        some = sample.rng("donors").permutation(sample.inverse)[
            : max(2000, (1 << 22) // len(source))
        ]
        donors, features = dense(sample.rows[some]), np.arange(len(source))

        def draw(rows: Array, rng: np.random.Generator) -> Array:
            chosen = rng.integers(len(donors), size=(len(rows), source.max() + 1))
            return donors[chosen[:, source], features]

        return draw


@saved_as("CutMix")
class CutMix(CellReplacement):
    """Each cell is replaced, with probability `rate`, by that of another random row."""

    spec_name = "cutmix"

    def __init__(self, rate: float = 0.4) -> None:
        self.rate = rate


@saved_as("SCARF")
class SCARF(CellReplacement):
    """Each cell is replaced, with probability `rate`, by a uniform draw from its column's range.

    A column with several features, such as a category, or with two values takes a real cell.
    """

    spec_name = "scarf"

    def __init__(self, rate: float = 0.6) -> None:
        self.rate = rate

    def _replacements(self, sample: Sample) -> Corruption:
        real, some = super()._replacements(sample), dense(sample.rows[:2000])
        low, high = dense(sample.rows.min(axis=0)).ravel(), dense(sample.rows.max(axis=0)).ravel()
        alone = np.bincount(sample.sources)[sample.sources] == 1
        ranged = alone & ((some != low) & (some != high)).any(axis=0)

        def draw(rows: Array, rng: np.random.Generator) -> Array:
            return np.where(ranged, rng.uniform(low, high, rows.shape), real(rows, rng))

        return draw


@saved_as("Mask")
class Mask(CellReplacement):
    """Each cell is hidden, with probability `rate`, by its column's mean."""

    spec_name = "mask"

    def __init__(self, rate: float = 0.3) -> None:
        self.rate = rate

    def _replacements(self, sample: Sample) -> Corruption:
        mean = sample.weights @ sample.rows
        return lambda rows, rng: mean


@saved_as("Noise")
class Noise(Augmentation):
    """Adds Gaussian noise whose deviation is `scale` times that of a typical feature."""

    spec_name = "noise"
    strength = ("scale", False)
    sweep = (0.1, 0.25, 0.5, 1.0, 2.0)

    def __init__(self, scale: float = 0.5) -> None:
        self.scale = scale

    def corruption(self, sample: Sample) -> Corruption:
        typical = np.sqrt(mean_squared_spread(sample.rows, sample.counts) / sample.rows.shape[1])
        deviation = float(check_between("scale", self.scale, 0, np.inf) * typical)
        return lambda rows, rng: rows + deviation * rng.standard_normal(rows.shape, rows.dtype)
