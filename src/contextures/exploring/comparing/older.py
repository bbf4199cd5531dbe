"""Older rows, checked and placed in one space with the newer ones."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from contextures.core.sequences import UsualFeatures
from contextures.data.cells.cells import distinct_text
from contextures.data.columns.base import Column, WrongKind
from contextures.data.columns.counted_text import CountedText, fit_counted_text
from contextures.data.columns.table import Table, find_column
from contextures.data.images.input import ImageInput
from contextures.data.input import Input
from contextures.data.matrix.input import MatrixInput
from contextures.data.matrix.preparation import MatrixPreparation
from contextures.data.preparation import Preparation
from contextures.data.table.preparation import TablePreparation
from contextures.exploring.space import Space
from contextures.runtime.errors import InputError, argument, counted, listing
from contextures.runtime.notices import holding
from contextures.runtime.types import Array, Matrix, dense, stack_rows

LEAST_ROWS = 20
_SAME_FORM = "Give both in the same form"


def in_one_space(space: Space, parts: Iterable[Input]) -> tuple[Space, Array]:
    """Return a space of the newer rows, and a vector in it for each row of the older `parts`.

    Directions that were fitted to the newer rows alone would hold more of those, and so tell any
    two sets apart. So any such are fitted again to both. Dates are left out: they always differ.
    """
    parts = [part for part in parts if len(part)]
    _check(space, parts)
    preparation = _with_words_of_both(space, parts)
    older = stack_rows([_features(preparation, part.rows) for part in parts])
    are_timeless = _timeless_features(preparation, older.shape[1])
    is_reduced = space.vectors.shape != space.features.shape
    if preparation is space.preparation and are_timeless.all() and not is_reduced:
        return space, np.ascontiguousarray(dense(older), np.float32)

    if preparation is space.preparation:
        newer = space.features[space.inverse]
    else:
        newer = _features(preparation, space.table)
    both = Space.of_vectors(stack_rows([newer, older])[:, are_timeless], space.sample.seed)
    of_newer, of_older = np.split(both.vectors[both.inverse], [len(space.inverse)])
    return Space.of_vectors(of_newer, space.sample.seed), of_older


def _features(preparation: Preparation | None, rows: Any) -> Matrix:
    if preparation is None:
        return rows
    try:
        with holding():  # the notices would speak of a model
            return UsualFeatures()(preparation(rows))
    except WrongKind as error:
        raise _refusal(
            f"In the older data, {error.column!r} holds other things than {error.kind}s",
            "Write it alike in both",
        ) from error


def _with_words_of_both(space: Space, parts: list[Input]) -> Preparation | None:
    preparation = space.preparation
    if not (isinstance(preparation, TablePreparation) and preparation.columns_of("text")):
        return preparation
    tables = [space.table, *(part.table() for part in parts)]

    def refitted(column: Column) -> Column:
        if not isinstance(column, CountedText):
            return column
        texts = pd.concat([_texts(table, column.name) for table in tables if table is not None])
        return fit_counted_text(column.name, texts.drop_duplicates(), alone=len(space.columns) == 1)

    return replace(preparation, columns=list(map(refitted, preparation.columns)))


def _texts(table: Table, name: str) -> pd.Series:
    label = find_column(table.frame, name) if table.named else table.frame.columns[0]
    return distinct_text(table.frame[label])[1]


def _timeless_features(preparation: Preparation | None, width: int) -> Array:
    """Mark the features that no date gave, or all if there is nothing else."""
    if preparation is not None and (dates := preparation.columns_of("date")):
        are_timeless = ~np.isin(preparation.sources, dates)
        if are_timeless.any():
            return are_timeless
    return np.ones(width, bool)


def _check(space: Space, parts: list[Input]) -> None:
    for count, which in ((sum(map(len, parts)), "older"), (len(space.inverse), "newer")):
        if count < LEAST_ROWS:
            raise _refusal(
                f"The {which} data has {counted(count, 'row')}",
                f"Give at least {LEAST_ROWS} on each side",
            )
    for part in parts:
        if isinstance(space.preparation, TablePreparation):
            _check_columns(space, part)
        elif isinstance(space.preparation, MatrixPreparation | None):
            _check_width(space, part)


def _check_columns(space: Space, part: Input) -> None:
    table = part.table()
    if table is None:
        if isinstance(part, ImageInput) and space.table and space.table.embedders:
            return
        raise _refusal("Only the newer data is a table", _SAME_FORM)
    if not table.named and len(space.columns) == 1:
        return
    missing = [name for name in space.columns if find_column(table.frame, name) is None]
    if missing:
        raise _refusal(
            f"The older data lacks {listing(missing)}, and has {listing(table.frame.columns, 12)}",
            "Give the columns the same names in both, or leave out those that only one has",
        )


def _check_width(space: Space, part: Input) -> None:
    if not isinstance(part, MatrixInput):
        raise _refusal("Only the newer data is an array", _SAME_FORM)
    if part.width() != (width := space.features.shape[1]):
        finding = f"The older rows have {counted(part.width(), 'number')} each"
        raise _refusal(f"{finding}, and the newer {width:,}", _SAME_FORM)


def _refusal(finding: str, remedy: str) -> InputError:
    return InputError(f"{finding}, so {argument('since')} cannot compare the two. {remedy}.")
