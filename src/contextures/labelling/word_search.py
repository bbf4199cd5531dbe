"""Finding the rows that hold some words."""

import re
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from contextures.data.columns.embedded import holds_vectors
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array
from contextures.workflows.unlabelled import RowsToLabel

_PHRASE_OR_WORD = re.compile(r'["“„]([^"“”]+)["”“]|(\S+)')
_ACCENT = "[\u0300-\u036f]"  # once it is apart from its letter
_MOST_COLUMNS = 100  # as many as a card shows
_ROWS_AN_INDEX = 50_000  # building one takes several times the memory of its texts


class WordSearch:
    """A row matches if each word is part of a cell or of its ID, whatever its case and accents."""

    def __init__(self, rows: RowsToLabel) -> None:
        self.rows = rows

    def find(self, query: str) -> Array:
        """Words in quotation marks must follow each other."""
        (folded,) = _folded(pa.array([query])).to_pylist()
        words = [phrase or word for phrase, word in _PHRASE_OR_WORD.findall(folded)]
        found = [at.start + index.rows_with(words) for at, index in self._indexes]
        return np.concatenate(found)

    @cached_property
    def _indexes(self) -> list[tuple[slice, "WordIndex"]]:
        texts = self._texts()
        return [(at, WordIndex(texts[at])) for at in blocks(len(texts), _ROWS_AN_INDEX)]

    def _texts(self) -> pa.Array:
        table, ids = self.rows.data.table(), self.rows.dataset.ids
        columns = [] if ids is None else [ids]
        if table is not None and table.media is None:
            shown = table.frame.iloc[:, :_MOST_COLUMNS]
            columns += [column for _, column in shown.items() if not holds_vectors(column)]
        columns = columns or [pd.Series([""] * len(self.rows.data))]
        texts = [_as_text(column) for column in columns]
        return _folded(pc.binary_join_element_wise(*texts, pa.scalar("\n", pa.large_string())))


class WordIndex:
    """The texts in which each distinct word occurs, so that a search reads each word once."""

    def __init__(self, texts: pa.Array) -> None:
        self._texts = texts
        split = pc.utf8_split_whitespace(texts)
        coded = split.flatten().dictionary_encode()
        self._vocabulary = coded.dictionary
        occurrences = (
            np.ones(len(coded), bool),
            np.asarray(coded.indices),
            np.asarray(split.offsets),
        )
        shape = len(texts), len(self._vocabulary)
        self._texts_of_words = sp.csr_array(occurrences, shape).T.tocsr()

    def rows_with(self, phrases: list[str]) -> Array:
        """Return the positions of the texts that hold all of these, also within longer words."""
        has_all = np.ones(len(self._texts), bool)
        for word in " ".join(phrases).split():
            has_all &= self._has(word)
        rows = np.flatnonzero(has_all)
        for phrase in phrases:
            if phrase.split() != [phrase]:
                rows = rows[np.asarray(pc.match_substring(self._texts.take(rows), phrase))]
        return rows

    def _has(self, word: str) -> Array:
        matching = np.flatnonzero(pc.match_substring(self._vocabulary, word))
        has_word = np.zeros(len(self._texts), bool)
        has_word[self._texts_of_words[matching].indices] = True
        return has_word


def _as_text(column: pd.Series) -> pa.Array:
    return pa.array(column.astype("string[pyarrow]").fillna(""), pa.large_string())


def _folded(texts: pa.Array) -> pa.Array:
    return pc.utf8_lower(pc.replace_substring_regex(pc.utf8_normalize(texts, "NFKD"), _ACCENT, ""))
