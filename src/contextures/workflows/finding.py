"""What a search needs beside its batches: their order from Python, and the file of its finds."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from contextures.data.files.outputs import POSITION_COLUMN
from contextures.data.labels.turns import TURN_COLUMN, Trail, Turn
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array


def trail_of_batches(
    batches: pd.DataFrame | Sequence[pd.DataFrame], labelled: Array, n_rows: int
) -> Trail:
    """In each batch, the rows after the last that has a label are not read yet."""
    trail = []
    for batch in [batches] if isinstance(batches, pd.DataFrame) else batches:
        if not isinstance(batch, pd.DataFrame) or POSITION_COLUMN not in batch:
            raise InputError("earlier must be a list of the tables that suggest has returned.")
        rows = batch[POSITION_COLUMN].to_numpy(np.int64)
        if ((rows < 0) | (rows >= n_rows)).any():
            raise InputError(f"earlier names rows that X, with {n_rows:,} rows, does not have.")
        turns = map(Turn.parse, batch.get(TURN_COLUMN, ()))
        offered = [(row, turn) for row, turn in zip(rows.tolist(), turns, strict=False) if turn]
        answered = set(rows[np.isin(rows, labelled)].tolist())
        last = max((turn.number for row, turn in offered if row in answered), default=0)
        trail += [(row, turn) for row, turn in offered if turn.number <= last]
    return tuple(trail)
