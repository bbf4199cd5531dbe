"""What a join gives: the row of each line of a file, or the reason why it has none."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np
import pandas as pd

from contextures.runtime.types import Array

NO_ROW = -1
NO_ROWS = np.zeros(0, np.int64)


class Doubt(Enum):
    """Why a line has no row, and what the user can do."""

    GONE = "The data has no such row now: it was deleted or edited. Restore it, or label it anew."
    AMBIGUOUS = "Several rows fit, and their order has changed. Label the right one anew."
    ALTERED = (
        "The line's row_key or cells are those of another row than it names. In a line that you "
        "add, fill in only the ID or the row, and the answer."
    )
    ID_MOVED = "The data's IDs have passed to other rows. Name no IDs, to go by the cells."
    ID_RESPELT = (
        "The ID fits several rows, since a spreadsheet writes 2.10 as 2.1 and 007 as 7. Save the "
        "labels with their IDs as text, in a .parquet or .jsonl file."
    )
    UNKNOWN_ID = "The ID is not in the data."
    NO_ID = "The ID is empty."
    UNCHECKED = "Only a position names the row, and the rows have moved. Label it anew."
    EMPTY = "That row of the data is empty."


@dataclass(frozen=True)
class Placement:
    """`rows` has an entry for each line. Where that is `NO_ROW`, `doubts` may say why."""

    rows: Array
    doubts: dict[int, Doubt] = field(default_factory=dict)

    @classmethod
    def of(cls, findings: list[int | Doubt]) -> "Placement":
        doubts = {line: each for line, each in enumerate(findings) if isinstance(each, Doubt)}
        rows = [NO_ROW if isinstance(each, Doubt) else each for each in findings]
        return cls(np.array(rows, np.int64), doubts)


def rows_with(wanted: Any, values: Any) -> list[Array]:
    """For each of the `wanted` values, return the positions at which `values` has it."""
    codes, distinct = pd.factorize(np.asarray(wanted))
    code_of_row = pd.Index(distinct, dtype=distinct.dtype).get_indexer(np.asarray(values))
    rows = np.flatnonzero(code_of_row >= 0)
    rows = rows[np.argsort(code_of_row[rows], kind="stable")]
    starts = np.searchsorted(code_of_row[rows], np.arange(len(distinct) + 1)).tolist()
    return [rows[starts[code] : starts[code + 1]] for code in codes.tolist()]
