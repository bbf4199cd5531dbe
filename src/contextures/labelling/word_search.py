"""Finding the rows that hold some words."""

import re
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from contextures.data.columns.embedded import holds_vectors
from contextures.runtime.types import Array
from contextures.workflows.unlabelled import RowsToLabel

_PHRASE_OR_WORD = re.compile(r'["“„]([^"“”]+)["”“]|(\S+)')
_MOST_COLUMNS = 100  # as many as a card shows


class WordSearch:
    """A row matches if each word is part of a cell or of its ID, in any case."""

    def __init__(self, rows: RowsToLabel) -> None:
        self.rows = rows

    def find(self, query: str) -> Array:
        """Words in quotation marks must follow each other."""
        (folded,) = _folded(pa.array([query])).to_pylist()
        words = [phrase or word for phrase, word in _PHRASE_OR_WORD.findall(folded)]
        rows, texts = np.arange(len(self.rows.data)), self._texts
        for word in sorted(words, key=len, reverse=True):  # the longest leaves the fewest rows
            has_word = pc.match_substring_regex(texts, re.escape(word))
            rows, texts = rows[np.asarray(has_word)], texts.filter(has_word)
        return rows

    @cached_property
    def _texts(self) -> pa.Array:
        table, ids = self.rows.data.table(), self.rows.dataset.ids
        columns = [] if ids is None else [ids]
        if table is not None and table.images is None:
            shown = table.frame.iloc[:, :_MOST_COLUMNS]
            columns += [column for _, column in shown.items() if not holds_vectors(column)]
        columns = columns or [pd.Series([""] * len(self.rows.data))]
        texts = [_as_text(column) for column in columns]
        return _folded(pc.binary_join_element_wise(*texts, pa.scalar("\n", pa.large_string())))


def _as_text(column: pd.Series) -> pa.Array:
    return pa.array(column.astype("string[pyarrow]").fillna(""), pa.large_string())


def _folded(texts: pa.Array) -> pa.Array:
    return pc.utf8_lower(pc.utf8_normalize(texts, "NFKC"))
