"""Python's labels of several tags: a list for each row, or an indicator matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from contextures.data.labels.tag_cells import is_collection
from contextures.runtime.errors import InputError, row_name
from contextures.runtime.types import Array
from contextures.targets.reading import free_separator
from contextures.targets.tags import TagCell

_UNLABELLED = -1  # as scikit-learn's semi-supervised models mark a row


def with_tags_read(y: Any, has_tags: bool | None = None) -> Any:
    """Return a `TagCell` or None for each row if `y` holds tags, and else `y` as it is.

    Unless `has_tags` says so, it does if it is a matrix of several columns of 0s and 1s, or has a
    list of more or fewer items than one.
    """
    if has_tags is False or not (sp.issparse(y) or np.iterable(y)) or isinstance(y, str):
        return y
    matrix = _as_matrix(y)
    if matrix is not None and (has_tags or matrix.shape[1] > 1):
        return _of_matrix(matrix, pd.Index(y.columns) if hasattr(y, "columns") else None)
    if not has_tags and not _may_hold_lists(y):
        return y
    rows = y.to_list() if hasattr(y, "to_list") else _rows(y)
    if has_tags or any(is_collection(row) and len(row) != 1 for row in rows):
        return _of_lists(rows)
    return y


def _may_hold_lists(y: Any) -> bool:
    kind = getattr(getattr(y, "dtype", None), "kind", "O")
    return len(getattr(y, "shape", [0])) == 1 and kind == "O" and not hasattr(y, "to_delayed")


def _rows(y: Any) -> list[Any]:
    if hasattr(y, "to_pylist"):
        return list(y.to_pylist())
    if len(getattr(y, "shape", [0])) != 1:
        raise InputError("A matrix of tags holds only 0 and 1, and NaN in an unlabelled row.")
    return list(y)


def _as_matrix(y: Any) -> Array | None:
    """Return `y` as floats, if it has two dimensions and nothing but marks and gaps."""
    if hasattr(y, "toarray"):
        y = y.toarray()
    elif isinstance(y, list | tuple):
        widths = {len(row) if isinstance(row, list | tuple | np.ndarray) else 0 for row in y}
        if len(widths) != 1 or 0 in widths:
            return None
    elif len(getattr(y, "shape", ())) != 2:
        return None
    entries = np.ma.filled(y.astype(object), np.nan) if np.ma.isMaskedArray(y) else y
    entries = np.array(entries, object)
    is_gap = pd.isna(entries)
    if entries.ndim != 2 or not set(entries[~is_gap]) <= {0, 1, _UNLABELLED}:
        return None
    matrix = np.where(is_gap, np.nan, entries).astype(float)
    return np.where(matrix == _UNLABELLED, np.nan, matrix)


def _of_matrix(matrix: Array, names: pd.Index | None) -> Array:
    is_gap = np.isnan(matrix)
    is_partial = is_gap.any(axis=1) & ~is_gap.all(axis=1)
    if is_partial.any():
        raise InputError(
            f"In y, {row_name(int(is_partial.argmax()))} says nothing of some tags. Give it 0 or 1 "
            "for every tag, or NaN for every tag if it is unlabelled."
        )
    if names is not None and names.has_duplicates:
        raise InputError("Several columns of y have one name. Give each tag its own.")
    columns = tuple(range(matrix.shape[1]) if names is None else names)
    separator = free_separator(columns)
    found = np.full(len(matrix), None, object)
    for row in np.flatnonzero(~is_gap.any(axis=1)):
        tags = tuple(columns[at] for at in np.flatnonzero(matrix[row]))
        found[row] = TagCell(tags, separator, columns)
    return found


def _of_lists(rows: Sequence[Any]) -> Array:
    found = np.full(len(rows), None, object)
    lists = {}
    for at, row in enumerate(rows):
        if isinstance(row, TagCell):
            found[at] = row
        elif is_collection(row):
            lists[at] = tuple(tag.item() if isinstance(tag, np.generic) else tag for tag in row)
        elif not pd.isna(row):
            raise InputError(
                f"In y, {row_name(at)} holds {row!r}, which is no list of tags. Give each row a "
                "list, which may be empty, or None if it is unlabelled. To split joined tags, use "
                "y.str.split(';')."
            )
    every_tag = [tag for tags in lists.values() for tag in tags]
    if not any(all(isinstance(tag, kind) for tag in every_tag) for kind in (str, int)):
        raise InputError("The tags in y must be all texts, or all whole numbers.")
    separator = free_separator(set(every_tag))
    for at, tags in lists.items():
        found[at] = TagCell(tuple(tag for tag in tags if tag != ""), separator)
    return found
