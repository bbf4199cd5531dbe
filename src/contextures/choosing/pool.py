"""The rows among which labels are chosen, with all that is learned of them without labels."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from contextures.choosing.basis import Basis
from contextures.choosing.draw import Draw
from contextures.choosing.guesses import PoolGuesses
from contextures.core.labels import EncodedLabels
from contextures.core.sample import Sample
from contextures.data.cells.cells import are_gaps
from contextures.data.columns.embedded import readable_rows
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

_COMPONENTS = 96
_LEAST_ROWS_TO_LEARN = 8
_MOST_BLANK_SHARE = 0.25  # with more, the text is a side note, and rows are labelled without it


@dataclass(frozen=True)
class Pool(Draw):
    """`data` holds the drawn rows alone, and `copies` is equal for the near-copies among them.

    A folder's file that cannot be read keeps its place, but is left out of the `order`.
    """

    copies: Array
    data: Input
    preparation: Preparation
    sample: Sample
    settings: Settings

    @classmethod
    def draw(cls, data: Input, answered: Array, settings: Settings) -> "Pool":
        """Take the `answered` rows, and some thousands of the others at random."""
        draw = Draw.of(len(data), answered, settings.seed)
        part = data.plain_part(draw.rows)
        if settings.scale is None:
            settings = replace(settings, scale=data.scale_without_labels())
        preparation, sample = prepare_rows(part, settings)
        copies = near_copies(part, preparation, sample, np.arange(len(part)))
        order = draw.order[~np.isin(draw.order, unreadable_places(part))]
        return cls(draw.rows, order, copies, part, preparation, sample, settings)

    @cached_property
    def contextures(self) -> list[FixedContexture]:
        """They are learned on first use, since random rows need none."""
        return _contextures(self.sample, self.settings)

    @cached_property
    def guesses(self) -> PoolGuesses | None:
        column = self.settings.guesses
        if column is None:
            return None
        return PoolGuesses(column.only(self.rows), self.data, self.preparation, self.sample)

    def basis(self) -> list[Basis]:
        """Return the columns of a table by which rows are compared. Other data has none."""
        table = self.data.table()
        if table is None:
            return []
        models = {name: each.embedder.name for name, each in table.embedded.items()}
        used = [each["column"] for each in self.preparation.decisions() if each["features"]]
        are_columns = table.files is None and table.media is None
        return [Basis(name if are_columns else None, models.get(name)) for name in used]

    def have_nothing_to_read(self, places: Array) -> Array:
        """Mark the rows whose texts are all blank, where most rows have one."""
        table, words = self.data.table(), self.preparation.words
        if table is None or words is None:
            return np.zeros(len(places), bool)
        names = {column.name for column in words.ngrams}
        texts = table.frame[[label for label in table.frame if str(label) in names]]
        are_blank = np.asarray(are_gaps(texts).all(axis=1))
        return are_blank[places] & (are_blank.mean() < _MOST_BLANK_SHARE)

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


def unreadable_places(part: Input) -> Array:
    table = part.table()
    if table is None or table.files is None:
        return np.zeros(0, np.int64)
    (embedded,) = table.embedded.values()
    return np.delete(np.arange(len(table)), readable_rows(embedded.vectors))


def _contextures(sample: Sample, settings: Settings) -> list[FixedContexture]:
    if len(sample) < _LEAST_ROWS_TO_LEARN:
        return []
    encoders = default_encoders(for_choosing(sample), sample, _COMPONENTS, settings.solver)
    learners, _ = learn_contextures(encoders, Thinned.whole(sample), settings)
    fixed = (each for each in learners if isinstance(each, FixedContexture))
    return [each for each in fixed if len(each.solution.spectrum)]
