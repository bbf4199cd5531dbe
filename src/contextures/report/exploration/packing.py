"""Which rows fit on a page, and in how much detail."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from contextures.exploring.pile import Pile
from contextures.report.exploration.compact import DETAILS, Detail, compact_row
from contextures.runtime.progress import stage
from contextures.runtime.resources import blocks, parallel
from contextures.runtime.types import Array

#: A canvas moves smoothly with so many points, and more would only cover each other.
MOST_ROWS = 30_000
# A row's place on the map, its groups, the rows like it, and the names of all those fields.
_OTHER_BYTES_OF_A_ROW = 190
_ROWS_TO_JUDGE = 48
_ROWS_AT_A_TIME = 512
_ROWS_OF_A_THREAD = 32
_MARGIN = 1.1  # the other rows may be larger than those that were judged


@dataclass(frozen=True)
class Packed:
    """Some `rows` of a pile in ascending order, each with its `compact_row` and any ID."""

    rows: Array
    records: list[dict[str, Any]]
    columns: list[str]
    detail: Detail


def as_script_data(value: Any) -> str:
    """Return JSON that cannot end the script element around it, whatever its strings hold."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    # A file's name may hold half a character, which only an escape can write.
    return text.replace("<", "\\u003c").encode(errors="backslashreplace").decode()


def packed(pile: Pile, featured: Array, most_bytes: float, seed: int) -> Packed:
    """Take the `featured` rows in their order, and then random ones, until the page is full.

    Detail is given up before rows are.
    """
    shuffled = np.random.default_rng(seed).permutation(len(pile.data))
    wanted = np.append(featured, shuffled[~np.isin(shuffled, featured)])[:MOST_ROWS]
    detail = _finest_detail(pile, shuffled[:_ROWS_TO_JUDGE], most_bytes / len(wanted))
    records: list[dict[str, Any]] = []
    with stage("Making the page") as advance:
        for at in blocks(len(wanted), _ROWS_AT_A_TIME):
            more = _records(pile, wanted[at], detail)
            totals = np.cumsum([_bytes_of(record) for record in more])
            records += more[: np.searchsorted(totals, most_bytes, side="right")]
            most_bytes -= totals[-1]
            advance()
            if most_bytes < 0:
                break
    order = np.argsort(wanted[: len(records)])
    columns = list(pile.views(wanted[:1])[0].cells)
    return Packed(wanted[order], [records[at] for at in order], columns, detail)


def _finest_detail(pile: Pile, rows: Array, bytes_a_row: float) -> Detail:
    for detail in DETAILS[:-1]:
        sizes = [_bytes_of(record) for record in _records(pile, rows, detail)]
        if _MARGIN * np.mean(sizes) <= bytes_a_row:
            return detail
    return DETAILS[-1]


def _records(pile: Pile, rows: Array, detail: Detail) -> list[dict[str, Any]]:
    views = pile.views(rows)
    parts = parallel(
        lambda at: [compact_row(view, detail) for view in views[at]],
        blocks(len(views), _ROWS_OF_A_THREAD),
    )
    records = [record for part in parts for record in part]
    if pile.ids is not None:
        for record, name in zip(records, pile.ids.iloc[rows], strict=True):
            record["id"] = name[: detail.characters]
    return records


def _bytes_of(record: dict[str, Any]) -> int:
    """Each cell also takes a byte for its colour."""
    return len(as_script_data(record).encode()) + len(record["cells"]) + _OTHER_BYTES_OF_A_ROW
