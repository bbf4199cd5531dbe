"""What a model keeps in place of training rows, where its predictions need none."""

from dataclasses import replace

import numpy as np

from contextures.contexts import Linear
from contextures.core.maps import Chain, affine
from contextures.core.sample import Sample, distinct
from contextures.core.solver import Solution
from contextures.data.columns.counted_text import CountedText
from contextures.data.input import Input
from contextures.data.preparation import Preparation
from contextures.data.table.preparation import TablePreparation
from contextures.encoders.context_encoder import ContextEncoder
from contextures.encoders.dimension import USUAL_COMPONENTS, only
from contextures.encoders.encoder import Encoder
from contextures.learning.ellipsoid import ROWS_PER_DIRECTION, are_shared, most_directions
from contextures.predictors.learn import Candidates
from contextures.predictors.settings import Settings
from contextures.runtime.notices import Code, notify
from contextures.solvers.auto import EXACT_ROWS


def with_few_text_directions(preparation: Preparation, sample: Sample) -> Preparation | None:
    """Cut the directions of each text column that has enough of them to span its few texts.

    Return None if no column has.
    """
    if not isinstance(preparation, TablePreparation):
        return None
    columns = list(preparation.columns)
    for number, column in enumerate(columns):
        if not isinstance(column, CountedText):
            continue
        first_copies, _ = distinct(sample.rows[:, preparation.sources == number])
        width = max(1, len(first_copies) // ROWS_PER_DIRECTION)
        if width < column.width:
            note = column.note.replace(f" {column.width} main", f" {width} main")
            columns[number] = replace(
                column, note=note, directions=column.directions[:, :width].copy()
            )
    return None if columns == preparation.columns else replace(preparation, columns=columns)


def linear_encoder(data: Input, candidates: Candidates, settings: Settings) -> Encoder:
    """Return a fitted encoder of principal components, none of which gives a row away."""
    whole = candidates.sample
    some = whole.subset(np.sort(whole.rng("rowless").permutation(len(whole))[:EXACT_ROWS]))
    sample = Sample.of(some.rows, seed=settings.seed)
    sample = replace(sample, counts=np.bincount(sample.inverse, some.counts))
    wanted = settings.n_components or USUAL_COMPONENTS
    solution = _shared_components(sample, min(wanted, most_directions(*sample.rows.shape)))
    found = len(solution.spectrum)
    if settings.n_components and found < wanted:
        text = f"Without holding rows, the model's encoder has {found} of the {wanted} components."
        notify(Code.FEWER_COMPONENTS, text)
    encoder = ContextEncoder(Linear(), found, random_state=settings.seed)
    encoder.adopt(data, candidates.preparation, solution)
    return encoder


def _shared_components(sample: Sample, count: int) -> Solution:
    """Return the principal components that no one row makes, or else one random direction."""
    if count:
        solution = ContextEncoder(Linear(), count).learn(sample)
        is_shared = are_shared(solution.embedding)
        if is_shared.any():
            return only(solution, np.flatnonzero(is_shared))
    projection = affine(None, sample.rng("direction").normal(size=(sample.rows.shape[1], 1)))
    solution = ContextEncoder(Linear(), 1).learn(sample.with_rows(projection(sample.rows)))
    return replace(solution, function=Chain(projection, solution.function))
