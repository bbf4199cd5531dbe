"""When contexts are learned from fewer rows than there are, and from which.

No other module leaves rows out of a context. Those that hold side data are never thinned, since
they name rows by position. Nor are networks, whose time depends on their steps and not the rows.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from contextures.core.context import Trait
from contextures.core.labels import EncodedLabels
from contextures.core.sample import Sample
from contextures.data.input import Input
from contextures.encoders.encoder import Encoder
from contextures.runtime.budget import Budget
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array

#: A ranking learns each context from this many rows, which keeps ten of them to a few seconds.
RANKING_ROWS = 2000
# A context that reads labels is learned again in every fold, from those and this many other rows.
_REFITTED_ROWS = 2000
_ROWS_FOR_DEFAULTS = 5000
_SHARE_BESIDE_MANY_LABELS = 0.3
# Centroids are refined again in every fold, and more rows than these move them little further.
_CENTROID_ROWS = 5000


@dataclass(frozen=True)
class Thinned:
    """A sample, and each input row's position in it, which is negative if it was left out."""

    sample: Sample
    position: Array

    @classmethod
    def whole(cls, sample: Sample) -> "Thinned":
        return cls(sample, sample.inverse)

    def keeping(self, labelled: Array, n_others: int, purpose: str) -> "Thinned":
        """Keep the `labelled` input rows, and `n_others` rows drawn at random."""
        others = self.sample.rng(purpose).permutation(len(self.sample))[:n_others]
        kept = np.union1d(self.position[labelled], others)
        new_position = np.full(len(self.sample), -1)
        new_position[kept] = np.arange(len(kept))
        position = np.where(self.position < 0, -1, new_position[self.position])
        return Thinned(self.sample.subset(kept), position)


def for_time_limit(
    sample: Sample, labelled: Array, encoders: Sequence[Encoder], budget: Budget
) -> Thinned:
    """Thin the rows of a model's contexts to what the budget affords.

    The labelled rows are kept, unless they are so many that other learners need the time more.
    """
    whole = Thinned.whole(sample)
    affordable = budget.affordable_rows(sample.rows.shape[1])
    n_rows = sample.n_inputs if sample.partitions else len(sample)
    if n_rows <= affordable or not all(map(_can_thin, encoders)):
        return whole
    if len(labelled) > affordable and not any(each.has(Trait.LABELS) for each in encoders):
        return whole.keeping(labelled[:0], int(affordable * _SHARE_BESIDE_MANY_LABELS), "thin")
    return whole.keeping(labelled, int(affordable), "thin")


def input_for_time_limit(data: Input, encoder: Encoder, budget: Budget) -> Input:
    """Thin the rows of a lone encoder to what the budget affords, before they are prepared."""
    affordable = budget.affordable_rows(data.width())
    if len(data) <= affordable or not _can_thin(encoder):
        return data
    part = data.part(spread_rows(len(data), int(affordable)))
    if part is None:
        return data
    text = f"To keep the time limit, this fit used {len(part):,} of the {len(data):,} rows."
    notify(Code.TIME_LIMIT, text)
    return part


def input_for_defaults(data: Input) -> Input:
    """Return enough rows to tell the width and the spread, from which default contexts are set."""
    if len(data) <= _ROWS_FOR_DEFAULTS:
        return data
    return data.part(spread_rows(len(data), _ROWS_FOR_DEFAULTS)) or data


def for_refitting(rows: Thinned, labels: EncodedLabels, encoder: Encoder) -> Thinned:
    """Return the rows on which to learn a context from `labels`, with those in the sample."""
    if len(rows.sample) > _REFITTED_ROWS and not encoder.has(Trait.SIDE):
        rows = rows.keeping(labels.rows, _REFITTED_ROWS, "refit")
    # A sample's labels name its input rows, so each is moved to the first copy of its row.
    first_copy = np.unique(rows.sample.inverse, return_index=True)[1]
    moved = replace(labels, rows=first_copy[rows.position[labels.rows]])
    return replace(rows, sample=replace(rows.sample, labels=moved))


def for_centroids(sample: Sample, labelled: Array, most: int = _CENTROID_ROWS) -> Array:
    """Return, in order, the `labelled` input rows and the others that may move class centroids."""
    others = sample.rng("centroids").permutation(len(sample.inverse))[:most]
    return np.union1d(labelled, others)


def for_ranking(
    whole: Sample, labels: EncodedLabels | None, encoders: Iterable[Encoder], most: int
) -> Sample:
    """Draw at most `most` rows. Labelled ones are not favoured, so they cannot move the ranking."""
    if len(whole) <= most or any(encoder.has(Trait.SIDE) for encoder in encoders):
        return replace(whole, labels=labels)
    kept = np.sort(whole.rng("score").permutation(len(whole))[:most])
    sample = whole.subset(kept)
    if labels is None:
        return sample
    inside = labels[np.isin(whole.inverse[labels.rows], kept)]
    moved = replace(inside, rows=np.searchsorted(kept, whole.inverse[inside.rows]))
    return replace(sample, labels=moved if len(moved) else None)


def spread_rows(n_rows: int, most: int) -> Array:
    """Draw at most `most` of `n_rows` positions, the same each time, in ascending order."""
    return np.sort(np.random.default_rng(0).permutation(n_rows)[:most])


def _can_thin(encoder: Encoder) -> bool:
    return not (encoder.has(Trait.SIDE) or encoder.count_networks())
