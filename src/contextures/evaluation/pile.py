"""All the rows that a share is of, of which a fit may hold only some."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from contextures.core.labels import EncodedLabels
from contextures.data.labels.picks import NO_PICKS, Picks
from contextures.data.segments import Segments
from contextures.predictors.examples import Examples
from contextures.runtime.types import Array


@dataclass(frozen=True)
class CountedPile:
    """The `labels`, `chances` and `segments` of `n_listed` rows. The fit's are at the `places`.

    The listed rows hold every label. Those without one are all of the others among `n_rows`, or
    some at random. Without `chances`, nobody knows how the labelled rows were picked.
    """

    labels: EncodedLabels
    chances: Array | None
    segments: Sequence[Segments]
    places: Array
    n_listed: int
    n_rows: int
    picks: Picks = NO_PICKS

    @classmethod
    def of(
        cls, examples: Examples, chances: Array | None, segments: Sequence[Segments]
    ) -> "CountedPile":
        """If the examples `is_part` of some rows, the `chances` and `segments` are of those all."""
        data, labels = examples.data, examples.labels
        places, n_listed = np.arange(len(data)), len(data)
        if (table := data.table()) is not None and table.drawn:
            places, n_listed = table.drawn.positions, table.drawn.n_rows
        labels = replace(labels, rows=places[labels.rows])
        return cls(labels, chances, segments, places, n_listed, data.total_rows())

    def chances_of(self, rows: Array) -> Array:
        """Labels of unknown origin count as random."""
        return np.ones(len(rows)) if self.chances is None else self.chances[rows]

    def skipped_rows(self) -> Array:
        drawn = np.zeros(0, np.int64) if self.chances is None else np.flatnonzero(self.chances)
        return np.setdiff1d(drawn, self.labels.rows)


def is_part(examples: Examples) -> bool:
    """Say whether some rows were read, but left out to spare a pretrained model."""
    table = examples.data.table()
    return table is not None and table.drawn is not None
