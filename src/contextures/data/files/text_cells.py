"""A block of a table's cells, while they are still text.

They lie in one Arrow array, so that a wide table costs no more calls than a narrow one.
"""

import itertools
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.compute as pc

from contextures.data.cells import cells
from contextures.data.columns.table import name_key
from contextures.runtime.advice import (
    in_lines,
    retry,
)
from contextures.runtime.errors import InputError
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array

_TOTAL = re.compile(r"(grand )?totals?:?|sum(me)?:?|gesamt", re.IGNORECASE)
# These bound the sample of cells that shows the decimal mark.
_ROWS_FOR_DECIMAL = 2000
_CELLS_FOR_DECIMAL = 200_000


@dataclass(frozen=True)
class TextCells:
    """`flat` holds the trimmed cells, one column after another.

    They are not `named` if they are bare sentences, whose column we named.
    """

    names: list[str]
    flat: Any
    separator: str
    named: bool = True

    @classmethod
    def of_rows(cls, names: list[str], rows: Sequence[list[str]], separator: str) -> "TextCells":
        by_column = list(itertools.chain.from_iterable(zip(*rows, strict=True)))
        return cls.of_arrays(names, [pyarrow.array(by_column, pyarrow.large_string())], separator)

    @classmethod
    def of_arrays(cls, names: list[str], arrays: list[Any], separator: str) -> "TextCells":
        return cls(names, pc.utf8_trim_whitespace(pyarrow.concat_arrays(arrays)), separator)

    @classmethod
    def stacked(cls, blocks: list["TextCells"]) -> "TextCells":
        if len(blocks) == 1:
            return blocks[0]
        pieces = zip(*(block.columns(block.flat) for block in blocks), strict=True)
        flat = pyarrow.concat_arrays(list(itertools.chain.from_iterable(pieces)))
        return replace(blocks[0], flat=flat)

    def __len__(self) -> int:
        return len(self.flat) // len(self.names)

    def columns(self, flat: Any) -> list[Any]:
        """Cut an array that is laid out as `self.flat` is into its columns."""
        n_rows = len(self)
        return [flat.slice(at * n_rows, n_rows) for at in range(len(self.names))]

    def only(self, is_kept: Array) -> "TextCells":
        if is_kept.all():
            return self
        return replace(self, flat=self.flat.filter(np.tile(is_kept, len(self.names))))

    def filled_rows(self) -> Array:
        """Mark the rows that hold anything."""
        return self._in_any(pc.not_equal(self.flat, ""), axis=0)

    def without_total(self, path: Path) -> "TextCells":
        """Leave out the last row, if it alone starts with a word such as "Total"."""
        filled = np.flatnonzero(self.filled_rows())
        if len(self.names) == 1 or not len(filled):
            return self
        first_column = self.flat.slice(0, len(self))
        word = first_column[int(filled[-1])].as_py()
        is_other = np.asarray(pc.not_equal(first_column, word))
        if not _TOTAL.fullmatch(word) or (~is_other).sum() > 1:
            return self
        text = f"{path.name}: skipped the last row, as a total."
        notify(Code.SKIPPED_LINES, text, quoting=f"It starts with {word!r}.")
        return self.only(is_other)

    def decimal_mark(self, path: Path) -> str | None:
        """Return the mark that the numbers show, or that goes with the separator, or None."""
        n_rows = max(1, min(len(self), _ROWS_FOR_DECIMAL, _CELLS_FOR_DECIMAL // len(self.names)))
        sample = _series(self.only(np.arange(len(self)) < n_rows).flat)
        votes = cells.decimal_votes(sample)
        if votes["."] != votes[","]:
            return max(votes, key=votes.__getitem__)
        unclear = sample[sample.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}")]
        if self.separator not in ",;" and len(unclear):
            raise InputError(
                in_lines(
                    f"{path} holds numbers such as {unclear.iloc[0]}, where the comma may mark "
                    "decimals or thousands.",
                    retry("If it marks decimals", decimal=","),
                    retry("If it marks thousands", decimal="."),
                )
            )
        has_commas = sample.str.fullmatch(r"-?[\d.]+,\d+").any()
        return "," if self.separator == ";" and has_commas else None

    def frame(self) -> pd.DataFrame:
        """Return every column as text."""
        columns = map(_series, self.columns(self.flat))
        return pd.DataFrame(dict(zip(self.names, columns, strict=True)))

    def typed_frame(self, decimal: str | None, as_text: Collection[str]) -> pd.DataFrame:
        """Return the columns that hold only plain numbers as floats, but for those `as_text`."""
        spared = set(map(name_key, as_text))
        code = f"{cells.PADDED_CODE}|{cells.LONG_WHOLE}"
        has_codes = self._in_any(pc.match_substring_regex(self.flat, code), axis=1)
        candidates = self.columns(cells.ready_to_cast(self.flat, decimal))
        numbers = {}
        texts = {}
        for at, (name, column) in enumerate(zip(self.names, self.columns(self.flat), strict=True)):
            is_text = has_codes[at] or name_key(name) in spared
            values = None if is_text else cells.cast_numbers(candidates[at])
            if values is None:
                texts[name] = _series(column)
            else:
                numbers[name] = values
        matrix = np.array(list(numbers.values())).reshape(len(numbers), len(self))
        parts = [pd.DataFrame(matrix.T, columns=list(numbers), copy=False), pd.DataFrame(texts)]
        return pd.concat(parts, axis=1)[self.names]

    def _in_any(self, marks: Any, axis: int) -> Array:
        """Say which rows (along axis 0) or columns (along axis 1) have a marked cell."""
        by_column = np.asarray(marks).reshape(len(self.names), len(self))
        return np.asarray(by_column.any(axis=axis))


def _series(text: Any) -> pd.Series:
    return pd.Series(pd.arrays.ArrowStringArray(text), copy=False)
