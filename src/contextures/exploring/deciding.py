"""Which columns of a table decide how alike its rows are."""

from typing import Any

import pandas as pd

from contextures.data.cells.cells import distinct_text
from contextures.data.columns.table import Table, require_column
from contextures.data.input import Input
from contextures.data.table.input import TableInput
from contextures.runtime.notices import holding

_MOST_BLANK_SHARE = 0.25  # with more, the text is itself a side note
# Texts outweigh the other columns if they have this many characters for each of those.
_CHARACTERS_A_COLUMN = 8
_LEAST_CHARACTERS = 25  # shorter texts are names or addresses, unless they stand alone
_JUDGED_ROWS = 5000


def deciding_part(data: Input, text: str | None) -> Input:
    """Return the rows with only their `text`, or else their photos or texts if those dominate."""
    table = data.table()
    if table is None or table.shape[1] == 1:
        return data
    if text is not None:
        kept = [str(require_column(table.frame, text, "The data"))]
    else:
        kept = _columns_of_files(table) or _dominant_texts(table)
    if not kept:
        return data
    alone = table.without(label for label in table.frame if str(label) not in kept)
    as_texts = {name: "text" for name in kept if name not in table.embedded}
    return TableInput(alone.with_kinds(as_texts))


def _columns_of_files(table: Table) -> list[str]:
    return [name for name, each in table.embedded.items() if each.embedder.files]


def _dominant_texts(table: Table) -> list[str]:
    """Name the columns of text, if the others are only side notes to them."""
    if all(dtype.kind in "biufmM" for dtype in table.frame.dtypes):
        return []
    part = table[:: 1 + len(table) // _JUDGED_ROWS]
    with holding():  # the preparation that is kept gives its own notices
        decisions = TableInput(part).preparation(None).decisions()
    used = [each for each in decisions if each["features"]]
    cells = {str(label): part.frame[label] for label in part.frame}
    lengths = {
        each["column"]: _lengths(cells[each["column"]]) for each in used if each["kind"] == "text"
    }
    texts = [name for name, each in lengths.items() if (each == 0).mean() <= _MOST_BLANK_SHARE]
    characters = sum(lengths[name].mean() for name in texts)
    needed = max(_LEAST_CHARACTERS, _CHARACTERS_A_COLUMN * (len(used) - len(texts)))
    return texts if characters >= needed else []


def _lengths(column: pd.Series) -> Any:
    codes, texts = distinct_text(column)
    return texts.str.len().to_numpy(int)[codes]
