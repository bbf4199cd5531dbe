"""Older rows, checked and placed in the space of the newer ones."""

from collections.abc import Iterable

import numpy as np

from contextures.data.columns.base import WrongKind
from contextures.data.columns.table import find_column
from contextures.data.input import Input
from contextures.data.matrix.input import MatrixInput
from contextures.data.matrix.preparation import MatrixPreparation
from contextures.data.table.preparation import TablePreparation
from contextures.exploring.space import Space
from contextures.runtime.errors import InputError, argument, counted, listing
from contextures.runtime.types import Array

LEAST_ROWS = 20


def placed(space: Space, parts: Iterable[Input]) -> Array:
    """Return a vector for each older row. They may come in several `parts`."""
    vectors = [_placed_part(space, part) for part in parts if len(part)]
    for count, which in ((sum(map(len, vectors)), "older"), (len(space.inverse), "newer")):
        if count < LEAST_ROWS:
            raise _refusal(
                f"The {which} data has {counted(count, 'row')}",
                f"Give at least {LEAST_ROWS} on each side",
            )
    return np.concatenate(vectors)


def _placed_part(space: Space, part: Input) -> Array:
    if isinstance(space.preparation, TablePreparation):
        _check_columns(space, part)
    elif space.preparation is None or isinstance(space.preparation, MatrixPreparation):
        _check_width(space, part)
    try:
        return space.place(part)
    except WrongKind as error:
        raise _refusal(
            "A column of the older data holds text where the newer has numbers or dates",
            "Write it alike in both",
        ) from error


def _check_columns(space: Space, part: Input) -> None:
    table = part.table()
    if table is None:
        if part.rows.ndim == 2 and not hasattr(part, "images"):
            raise _refusal("Only the newer data is a table", "Give both in the same form")
        return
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
        raise _refusal("Only the newer data is an array", "Give both in the same form")
    if part.width() != (width := space.features.shape[1]):
        raise _refusal(
            f"The older rows have {part.width():,} numbers each, and the newer {width:,}",
            "Give both in the same form",
        )


def _refusal(finding: str, remedy: str) -> InputError:
    return InputError(f"{finding}, so {argument('since')} cannot compare the two. {remedy}.")


def timeless_features(space: Space) -> Array:
    """Mark the features that no date gave. Newer rows always have other dates, which is no news."""
    are_timeless = np.ones(space.vectors.shape[1], bool)
    if space.preparation is not None and len(space.sample.sources) == len(are_timeless):
        are_timeless = ~np.isin(space.sample.sources, space.preparation.columns_of("date"))
    return are_timeless if are_timeless.any() else ~are_timeless
