"""The rows among which labels are chosen, with all that is learned of them without labels."""

from dataclasses import dataclass, replace

import numpy as np

from contextures.core.labels import EncodedLabels
from contextures.core.sample import Sample
from contextures.data.default_contexts import for_choosing
from contextures.data.input import Input
from contextures.data.preparation import Preparation
from contextures.encoders.thinning import Thinned
from contextures.encoders.weighting import component_weights
from contextures.predictors.learn import default_encoders, learn_contextures
from contextures.predictors.learners.contextures import FixedContexture
from contextures.predictors.near_copies import near_copies
from contextures.predictors.prepare import prepare_rows
from contextures.predictors.settings import Settings
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array, Matrix

# Every pair of a pool's rows is compared. More would find few better rows to label.
_POOL_ROWS = 4000
_COMPONENTS = 96
_LEAST_ROWS_TO_LEARN = 8


@dataclass(frozen=True)
class Pool:
    """The input `rows` in ascending order. Every other array has an entry for each of those.

    `order` lists their places in a random order, and `copies` is equal for near-copies.
    """

    rows: Array
    order: Array
    copies: Array
    data: Input
    preparation: Preparation
    sample: Sample
    contextures: list[FixedContexture]

    @classmethod
    def draw(cls, data: Input, answered: Array, settings: Settings) -> "Pool":
        """Take the `answered` rows, and some thousands of the others at random."""
        shuffled = np.random.default_rng([settings.seed, len(data)]).permutation(len(data))
        drawn = shuffled[~np.isin(shuffled, answered)][:_POOL_ROWS]
        rows = np.union1d(drawn, answered).astype(np.int64)
        part = data.plain_part(rows)
        if settings.scale is None:
            settings = replace(settings, scale=data.scale_without_labels())
        preparation, sample = prepare_rows(part, settings)
        copies = near_copies(part, preparation, sample, np.arange(len(rows)))
        order = np.searchsorted(rows, drawn)
        return cls(rows, order, copies, part, preparation, sample, _contextures(sample, settings))

    def places(self, rows: Array) -> Array:
        return np.searchsorted(self.rows, rows)

    def local(self, labels: EncodedLabels) -> EncodedLabels:
        """Return the labels, with their rows named by their places here."""
        return replace(labels, rows=self.places(labels.rows))

    def features(self, places: Array) -> Matrix:
        return self.sample.rows[self.sample.inverse[places]]

    def embeddings(self, places: Array) -> list[Array]:
        """Return each contexture's weighted components, whose variances sum to 1."""
        solutions = [each.solution for each in self.contextures]
        inner = self.sample.inverse[places]
        return [each.embedding[inner] * component_weights(each.spectrum) for each in solutions]


def check_some_are_left(data: Input, answered: Array) -> None:
    if len(answered) >= len(data):
        raise InputError(f"No unlabelled row is left: all {len(data):,} have an answer.")


def _contextures(sample: Sample, settings: Settings) -> list[FixedContexture]:
    if len(sample) < _LEAST_ROWS_TO_LEARN:
        return []
    encoders = default_encoders(for_choosing(sample), sample, _COMPONENTS, settings.solver)
    learners, _ = learn_contextures(encoders, Thinned.whole(sample), settings)
    fixed = (each for each in learners if isinstance(each, FixedContexture))
    return [each for each in fixed if len(each.solution.spectrum)]
