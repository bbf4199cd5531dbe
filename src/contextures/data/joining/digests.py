"""A 64-bit digest of each row's content, by which a sheet's line knows its row again.

Sheets hold these digests, so no result of this module may change between releases.
"""

import hashlib
import itertools
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.data.columns.base import is_numeric
from contextures.data.columns.table import Table, name_key
from contextures.runtime.deadline import stop_if_late
from contextures.runtime.resources import row_blocks
from contextures.runtime.types import Array, dense

_CHECKSUM_VALUES = 2**32
# Programs differ in a fraction's last bits, so those are rounded off. 13 digits remain.
_ROUNDED_BITS = 8
_LONGEST_NUMBER = 40  # characters; a longer cell is not tried as a number
# Enough to try each three added columns among a hundred, in a fraction of a second.
_MOST_TRIALS = 200_000
# Each file's size and start tell it from the others, without reading all of a large folder.
_FILE_START_BYTES = 65_536


@dataclass(frozen=True)
class Outline:
    """Which columns a digest covers: their `count`, and a `checksum` of their names."""

    count: int
    checksum: int = 0


class Contents(ABC):
    """The rows of one kind of data, as far as they can be told apart."""

    @abstractmethod
    def outline(self, without: Collection[str] = ()) -> Outline:
        """Describe today's columns, `without` the named ones."""

    @abstractmethod
    def digests(self, outline: Outline, shown: Collection[str] = ()) -> Array | None:
        """Return each row's digest over the columns of `outline`, or None if some are gone.

        `shown` names columns that are likely to be among those, which only saves time.
        """

    @abstractmethod
    def only(self, rows: Array) -> "Contents":
        """Return some of the rows."""


@dataclass(frozen=True)
class TableContents(Contents):
    """The order of the columns does not count, nor whether a number is typed or written."""

    table: Table

    def outline(self, without: Collection[str] = ()) -> Outline:
        left_out = set(map(name_key, without))
        kept = [label for label in self.table.frame if name_key(label) not in left_out]
        return Outline(len(kept), sum(map(_name_digest, kept)) % _CHECKSUM_VALUES)

    def digests(self, outline: Outline, shown: Collection[str] = ()) -> Array | None:
        added = self._added_since(outline, shown)
        if added is None:
            return None
        total = np.zeros(len(self.table), np.uint64)
        for label, column in self.table.frame.items():
            if label not in added:
                digests = _cell_digests(column, self.table.conventions.decimal)
                total += mixed(digests + np.uint64(_name_digest(label)))
        return total

    def only(self, rows: Array) -> Contents:
        return TableContents(self.table[rows])

    def _added_since(self, outline: Outline, shown: Collection[str]) -> set[Any] | None:
        """Find the columns without which today's have the `outline`, trying the likeliest first."""
        now = self.outline()
        if now.count < outline.count:
            return None
        shown = set(map(name_key, shown))
        last_first = self.table.frame.columns[::-1]
        labels = sorted(last_first, key=lambda one: name_key(one) in shown)
        digests = {label: _name_digest(label) for label in labels}
        surplus = (now.checksum - outline.checksum) % _CHECKSUM_VALUES
        choices = itertools.combinations(labels, now.count - outline.count)
        for added in itertools.islice(choices, _MOST_TRIALS):
            if sum(map(digests.__getitem__, added)) % _CHECKSUM_VALUES == surplus:
                return set(added)
        return None


@dataclass(frozen=True)
class MatrixContents(Contents):
    """A dense or sparse array, whose values count in single precision. Columns may be appended."""

    matrix: Any

    def outline(self, without: Collection[str] = ()) -> Outline:
        return Outline(int(np.prod(self.matrix.shape[1:])))

    def digests(self, outline: Outline, shown: Collection[str] = ()) -> Array | None:
        width = self.outline().count
        if outline.checksum or not 0 < outline.count <= width:
            return None
        weights = np.zeros(width, np.uint64)
        weights[: outline.count] = mixed(np.arange(1, outline.count + 1, dtype=np.uint64))
        if not isinstance(self.matrix, np.ndarray):
            bits = self.matrix.copy()
            bits.data = _single_bits(bits.data)
            return dense(bits @ weights)
        parts = (self.matrix[at].reshape(-1, width) for at in row_blocks(len(self.matrix), width))
        return np.concatenate([_single_bits(part) @ weights for part in parts])

    def only(self, rows: Array) -> Contents:
        return MatrixContents(self.matrix[rows])


@dataclass(frozen=True)
class FileContents(Contents):
    """Each row is a file, which stays the same row when it is renamed."""

    files: list[Path]

    def outline(self, without: Collection[str] = ()) -> Outline:
        return Outline(0)

    def digests(self, outline: Outline, shown: Collection[str] = ()) -> Array | None:
        if outline != self.outline():
            return None
        return np.array([_file_digest(file) for file in self.files], np.uint64)

    def only(self, rows: Array) -> Contents:
        return FileContents([self.files[row] for row in rows])


def mixed(values: Array) -> Array:
    """Scramble 64-bit values with the last steps of SplitMix64. Zero stays zero."""
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def text_digests(texts: pd.Series | list[str]) -> Array:
    """Return a digest of each text, which is zero for an empty one."""
    stop_if_late()
    plain = np.asarray(texts, object).tolist()  # a Series of Arrow's texts is slow to walk
    found = (_digest(text.encode(errors="surrogatepass")) if text else 0 for text in plain)
    return np.fromiter(found, np.uint64)


def number_digests(numbers: Array) -> Array:
    """Return a digest of each number, which is zero for NaN, as for an empty text."""
    bits = (numbers + 0.0).view(np.uint64)  # adding zero turns −0 into 0
    dropped = np.uint64(_ROUNDED_BITS)
    rounded = (bits + np.uint64(1 << (_ROUNDED_BITS - 1))) >> dropped << dropped
    bits = np.where(numbers == np.round(numbers), bits, rounded)
    return np.where(np.isnan(numbers), np.uint64(0), mixed(~bits))


def exact_numbers(column: pd.Series) -> Array | None:
    """Return a typed column's numbers, or None if it is text or a float cannot hold its digits."""
    if not is_numeric(column) or column.dtype.kind == "m":
        return None
    numbers = column.to_numpy(np.float64, na_value=np.nan)
    is_too_long = column.dtype.kind in "iu" and (np.abs(numbers) >= cells.LARGEST_WHOLE).any()
    return None if is_too_long else numbers


def written_numbers(text: pd.Series, decimal: str | None) -> Array:
    """Return the number that each text spells, or NaN. Long texts are passed over quickly."""
    is_short = (text.str.len() <= _LONGEST_NUMBER).to_numpy(bool)
    numbers = np.full(len(text), np.nan)
    numbers[is_short] = cells.parse_numbers(text[is_short], decimal)
    return numbers


def _cell_digests(column: pd.Series, decimal: str | None) -> Array:
    numbers = exact_numbers(column)
    if numbers is not None:
        return number_digests(numbers)
    codes, text = cells.distinct_text(column)
    numbers = written_numbers(text, decimal)
    is_word = np.isnan(numbers) | text.str.fullmatch(cells.LONG_WHOLE).to_numpy(bool)
    digests = number_digests(numbers)
    digests[is_word] = text_digests(text[is_word])
    return digests[codes]


def _single_bits(values: Array) -> Array:
    with np.errstate(over="ignore"):
        single = values.astype(np.float32) + np.float32(0)
    single[np.isnan(single)] = np.nan  # a NaN may have any of many patterns of bits
    return single.view(np.uint32).astype(np.uint64)


def _name_digest(label: object) -> int:
    return _digest(name_key(label).encode(errors="surrogatepass"))


def _file_digest(file: Path) -> int:
    stop_if_late()
    try:
        with file.open("rb") as opened:
            return _digest(b"%d %b" % (file.stat().st_size, opened.read(_FILE_START_BYTES)))
    except OSError:  # it is no row, and the reading of the folder names it
        return 0


def _digest(content: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest(), "little")
