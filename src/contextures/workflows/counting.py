"""The rows that a fit's shares are of, from a file or from memory."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from contextures.core.labels import check_one_each, labels_for
from contextures.data.columns.table import Table, name_key, require_column
from contextures.data.dataset import Dataset
from contextures.data.forms import is_on_dask
from contextures.data.in_memory import named_columns, take_column
from contextures.data.segments import Segments
from contextures.evaluation.pile import CountedPile, is_part
from contextures.predictors.examples import Examples
from contextures.runtime.errors import InputError, argument
from contextures.runtime.notices import holding
from contextures.runtime.types import Array
from contextures.workflows.draws import picks_in_memory

_UNNAMED = "segment"


def names_to_count_by(by: Any, target: str | None) -> list[str]:
    """Return the names of one column or several, each once."""
    names = {name_key(name): name for name in ([by] if isinstance(by, str) else by)}
    if target is not None and name_key(target) in names:
        raise InputError(f"{argument('by')} names the target, {target!r}. Name another column.")
    return list(names.values())


def segments_in_memory(by: Any, X: Any, y: Any) -> list[Segments]:
    """Take the names of columns of `X`, or a table of other columns, or one column's values."""
    if by is None or y is None:
        return []
    n_rows = _n_rows(X if isinstance(y, str) else y)
    if isinstance(by, pd.DataFrame):
        frame = by
    elif isinstance(by, str) or (isinstance(by, list | tuple) and len(by) != n_rows):
        frame = _columns_of(X, names_to_count_by(by, y if isinstance(y, str) else None))
    else:
        frame = pd.Series(np.ravel(np.asarray(by, object))).to_frame(
            getattr(by, "name", None) or _UNNAMED
        )
    check_one_each("by", frame, n_rows)
    return [Segments.of(str(name), column) for name, column in frame.items()]


def _columns_of(X: Any, names: list[str]) -> pd.DataFrame:
    columns = named_columns(X)
    if columns is None:
        raise InputError("by names columns, but X is no table. Pass a value for each row.")
    if is_on_dask(X):
        labels = [require_column(columns, str(name), "X") for name in names]
        return pd.concat([take_column(X, label)[1] for label in labels], axis=1)
    flat = Table(columns).flat().frame
    return flat[[require_column(flat, str(name), "X") for name in names]]


def pile_in_memory(
    examples: Examples, y: Any, chances: Array | None, segments: list[Segments], random_rows: Any
) -> CountedPile:
    pile = CountedPile.of(examples, chances, segments)
    if examples.data.n_labels_left_out():
        pile = replace(pile, labels=labels_for(np.ravel(y), examples.labels.target.task))
    return replace(pile, picks=picks_in_memory(random_rows))


def pile_of_file(examples: Examples, dataset: Dataset, target: str) -> CountedPile:
    listed = dataset.whole if is_part(examples) and dataset.whole else dataset
    column, task = listed.named[target], examples.labels.target.task
    pile = CountedPile.of(examples, column.chances, listed.segments)
    if examples.data.n_labels_left_out():
        with holding():  # the user has had the notices about these cells
            pile = replace(pile, labels=labels_for(column.as_target(target, task)[0], task))
    return replace(pile, picks=column.picks)


def _n_rows(rows: Any) -> int:
    return rows.shape[0] if hasattr(rows, "shape") and not is_on_dask(rows) else len(rows)
