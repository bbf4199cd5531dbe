"""How Python's callers say which rows were drawn at random, and with what chances."""

from typing import Any

import numpy as np
import pandas as pd

from contextures.core.labels import check_one_each
from contextures.data.files.outputs import POSITION_COLUMN
from contextures.data.in_memory import in_one_order
from contextures.data.labels.picks import NO_PICKS, Picks, chances_of, first_chances
from contextures.data.labels.sheets import PICK_COLUMN
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array


def chances_in_memory(given: Any, X: Any, y: Any) -> Array:
    """Return each row's chance, or 0. Take the tables of `suggest`, booleans or positions."""
    n_rows, given = len(y), _joined(given)
    if _is_table_of_picks(given):
        rows, chances = given[POSITION_COLUMN].to_numpy(), chances_of(given[PICK_COLUMN])
        if np.isnan(chances).any():
            raise InputError(f"In random_rows, {PICK_COLUMN!r} must stay as suggest gave it.")
    elif (rows := np.asarray(given)).dtype == bool:
        check_one_each("random_rows", rows, n_rows)
        in_one_order({"X": X, "y": y, "random_rows": given})
        return rows.astype(float)
    else:
        rows, chances = rows.ravel(), np.ones(rows.size)
    if not np.isin(rows, np.arange(n_rows)).all():
        raise InputError(f"random_rows must hold positions from 0 to {n_rows - 1:,}, or booleans.")
    return first_chances([(rows.astype(np.int64), chances)], n_rows)


def picks_in_memory(given: Any) -> Picks:
    given = _joined(given)
    if not _is_table_of_picks(given):
        return NO_PICKS
    return Picks.of(zip(given[POSITION_COLUMN], given[PICK_COLUMN], strict=True))


def _joined(given: Any) -> Any:
    """Make one table of a list of them, such as `suggest` takes as `earlier`."""
    is_list = isinstance(given, list | tuple) and len(given) > 0
    return pd.concat(given) if is_list and all(map(_is_table_of_picks, given)) else given


def _is_table_of_picks(given: Any) -> bool:
    return isinstance(given, pd.DataFrame) and {POSITION_COLUMN, PICK_COLUMN} <= set(given)
