"""Segments whose names and sizes are those of all the rows, and not only of the fetched ones."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.data.cluster.rows import ClusterRows
from contextures.data.columns.table import Table, find_column
from contextures.data.joining.rows import KnownRows
from contextures.data.segments import Segments
from contextures.runtime.errors import InputError, argument

_MOST_VALUES = 200_000  # their counts all come to this machine


def counted_in_all(segments: Segments, rows: ClusterRows, known: KnownRows) -> Segments:
    """Take the `segments` of the `known` rows, which were fetched from among these `rows`."""
    if len(known) == rows.n_rows:
        return segments
    label = find_column(known.table.frame, segments.by)
    if label is None:  # it is a column of a file of labels, all of whose rows were fetched
        return segments.with_empty_rows(rows.n_rows - len(known))
    counts = rows.map(partial(_counts, label)).reduce(partial(_added, label))
    codes, texts = cells.written_text(known.table.frame[label])
    values = pd.Series(counts.index, dtype=texts.dtype)
    of_values = Segments.of_values(segments.by, values, counts.to_numpy(), known.table.conventions)
    sizes = np.bincount(of_values.codes, counts.to_numpy()).astype(np.int64)
    return replace(of_values.only(counts.index.get_indexer(texts)[codes]), sizes=sizes)


def _counts(label: Any, part: pd.DataFrame) -> pd.Series:
    column = Table(part).flat().frame.reindex(columns=[label])[label]
    codes, texts = cells.written_text(column)
    return _added(label, [pd.Series(np.bincount(codes), texts.to_numpy(object))])


def _added(label: Any, counts: list[pd.Series]) -> pd.Series:
    total = pd.concat(counts).groupby(level=0, sort=False).sum()
    if len(total) > _MOST_VALUES:
        raise InputError(
            f"{label!r} has over {_MOST_VALUES:,} different values, which is too many to count "
            f"with {argument('scheduler')}. Give {argument('by')} a column with few values, such "
            "as a region or a month."
        )
    return total
