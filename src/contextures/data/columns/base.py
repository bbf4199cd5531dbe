"""How each kind of column becomes features."""

import unicodedata
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import pyarrow
import scipy.sparse as sp
from sklearn.feature_extraction.text import HashingVectorizer

from contextures.data.cells import cells, times
from contextures.data.cells.patterns import replaced
from contextures.data.cells.units import Amounts
from contextures.runtime.advice import (
    in_lines,
    rerun,
)
from contextures.runtime.errors import InputError, listing
from contextures.runtime.notices import Code, notify, notify_count
from contextures.runtime.types import Array
from contextures.store.registry import saved_as


@dataclass(frozen=True)
class Conventions:
    """How a file spells what its cells alone may leave open, and where its paths start.

    `is_part` marks some rows of a table, which are too few to put a column's kind in doubt.
    """

    decimal: str | None = None
    date_order: str | None = None
    folder: str | None = None
    is_part: bool = False


#: For cells that come from no file.
PLAIN = Conventions()


@dataclass(frozen=True, eq=False)
class Column(ABC):
    name: str
    note: str
    kind: ClassVar[str]

    @property
    @abstractmethod
    def width(self) -> int: ...

    @abstractmethod
    def encode(self, column: pd.Series, conventions: Conventions) -> Array:
        """Shape (n, width)."""


#: How the note of a dropped column starts if its values only name the rows. Models hold these.
IDENTIFIER, ROW_COUNTER = "an identifier", "counts the rows"


@saved_as("Dropped")
@dataclass(frozen=True, eq=False)
class Dropped(Column):
    """`remedy` is set if the column holds information, and says how to keep that.

    `quoting` is a sentence with some of its cells, for the warning. The `note` is saved, so it
    holds none.
    """

    remedy: str = field(default="", metadata={"saved": False})
    quoting: str = field(default="", metadata={"saved": False})
    kind = "dropped"
    width = 0

    @property
    def names_rows(self) -> bool:
        return self.note.startswith((IDENTIFIER, ROW_COUNTER))

    def encode(self, column: pd.Series, conventions: Conventions) -> Array:
        return np.zeros((len(column), 0))


def soft_clip(z: Array) -> Array:
    """Unchanged within ±4, logarithmic beyond: an outlier keeps its rank but not its pull."""
    clipped = np.array(z)
    is_far = np.abs(z) > 4
    far = clipped[is_far]
    clipped[is_far] = np.sign(far) * (4 + np.log1p(np.abs(far) - 4))
    return clipped


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "biufm" and not isinstance(column.dtype, pd.CategoricalDtype)


class WrongKind(InputError):
    """Most of a `column`'s cells are not of the `kind` that it is read as."""

    column = ""
    kind = ""


def _report_unread(
    name: str, kind: str, text: pd.Series, unread: Array, codes: Array, is_part: bool
) -> None:
    """Warn of a few cells that are not of the column's kind, and refuse a column full of them."""
    count, filled = int(unread[codes].sum()), int((~cells.is_number_gap(text))[codes].sum())
    examples = listing(text[unread], 3)
    if count > filled / 2 and not is_part:
        error = WrongKind(f"Column {name!r} held {kind}s when fitting, but now holds {examples}.")
        error.column, error.kind = name, kind
        raise error
    if count:
        notify_count(
            Code.UNREAD_CELLS,
            f"Cells of {name!r} that are no {kind}",
            count,
            "in all, read as gaps.",
            name,
            quoting=f"They hold {examples}.",
        )


def report_empty(name: str, count: int) -> None:
    notify_count(
        Code.EMPTY_COLUMN,
        f"Rows without any {name!r}",
        count,
        "in all, though training rows had it.",
        name,
    )


def _plain_numbers(column: pd.Series, decimal: str | None) -> Array | None:
    """Return the values, unless some cell needs a closer look."""
    if is_numeric(column):
        return column.to_numpy(np.float64, na_value=np.nan)
    if not isinstance(column.dtype, pd.StringDtype):
        return None
    text = pyarrow.array(column, pyarrow.large_string())
    return cells.cast_numbers(cells.ready_to_cast(text, decimal))


def read_numbers(column: pd.Series, conventions: Conventions) -> Array:
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    values = _plain_numbers(column, conventions.decimal)
    if values is None:
        codes, text = cells.distinct_text(column)
        values = cells.parse_numbers(text, conventions.decimal)
        for word, value in (("false", 0), ("true", 1)):  # a column of booleans, saved as text
            values[(text.str.lower() == word).to_numpy(bool)] = value
        unread = np.isnan(values) & ~cells.is_number_gap(text)
        _report_unread(str(column.name), "number", text, unread, codes, conventions.is_part)
        values = values[codes]
    if infinite := int(np.isinf(values).sum()):
        notify_count(
            Code.UNREAD_CELLS,
            f"Infinite values in {column.name!r}",
            infinite,
            "in all, read as gaps.",
            str(column.name),
        )
    return np.where(np.isinf(values), np.nan, values)


@saved_as("Number")
@dataclass(frozen=True, eq=False)
class Number(Column):
    """Gaps take `fill`. With a `spread`, values are standardised and softly clipped."""

    fill: float
    centre: float
    spread: float | None
    marks_gaps: bool
    decimal: str | None = None  # the training file's mark, for a new one that does not show its own
    kind = "number"

    @property
    def width(self) -> int:
        return 1 + self.marks_gaps

    def encode(self, column: pd.Series, conventions: Conventions) -> Array:
        if self.decimal == "," and not (conventions.decimal or is_numeric(column)):
            text = cells.distinct_text(column)[1]
            unclear = text[text.str.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}")]
            if len(unclear) and not any(cells.decimal_votes(text).values()):
                finding = "a point was read as marking thousands, as in the training file."
                notify(
                    Code.DECIMAL_MARK,
                    in_lines(
                        f"In {self.name!r}, {finding}", rerun("If it marks decimals", decimal=".")
                    ),
                    self.name,
                    quoting=f"One such cell is {unclear.iloc[0]}.",
                )
        conventions = replace(conventions, decimal=conventions.decimal or self.decimal)
        return self.scaled(read_numbers(column, conventions))

    def scaled(self, values: Array) -> Array:
        gaps = np.isnan(values)
        if gaps.all() and not self.marks_gaps:
            report_empty(self.name, len(gaps))
        values = np.where(gaps, self.fill, values)
        if self.spread is not None:
            values = soft_clip((values - self.centre) / self.spread)
        return np.column_stack([values, gaps] if self.marks_gaps else [values])


def read_amounts(column: pd.Series, conventions: Conventions, family: str, unit: str) -> Array:
    """Return numbers with units, all in `unit`."""
    if column.dtype.kind == "m":
        column = column.astype(str)
    if is_numeric(column):
        return read_numbers(column, PLAIN)
    codes, text = cells.distinct_text(column)
    values = Amounts.of(text, conventions.decimal).measured_in(family, unit)
    unread = np.isnan(values) & ~cells.is_number_gap(text)
    _report_unread(str(column.name), "number", text, unread, codes, conventions.is_part)
    return values[codes]


@saved_as("Amount")
@dataclass(frozen=True, eq=False)
class Amount(Column):
    """Numbers with units of one `family`, such as masses, which become numbers in `unit`."""

    number: Number
    family: str
    unit: str
    kind = "number"

    @property
    def width(self) -> int:
        return self.number.width

    def encode(self, column: pd.Series, conventions: Conventions) -> Array:
        conventions = replace(conventions, decimal=conventions.decimal or self.number.decimal)
        return self.number.scaled(read_amounts(column, conventions, self.family, self.unit))


def read_days(
    column: pd.Series, order: str | None, form: str = "date", is_part: bool = False
) -> tuple[Array, str | None]:
    """Return days, and the order of day and month. `form` is "date", "clock" or "period"."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if column.dtype.kind == "M":
        days = cells.to_days(column)
        return (days % 1 if form == "clock" else days), order
    codes, text = cells.distinct_text(column)
    if form == "date":
        order = cells.date_order(text, str(column.name), order)
        days = cells.parse_dates(text, order)
    else:
        days = times.parse_clocks(text) if form == "clock" else times.parse_periods(text)
    unread = np.isnan(days) & ~cells.is_number_gap(text)
    _report_unread(str(column.name), "date", text, unread, codes, is_part)
    return days[codes], order


@saved_as("Date")
@dataclass(frozen=True, eq=False)
class Date(Column):
    """The time itself, and its place on a circle for each of `periods`, in days.

    `form` is as for `read_days`. `zoned` says whether the training rows named a time zone.
    """

    time: Number
    periods: list[float]
    order: str | None
    form: str
    zoned: bool | None
    kind = "date"

    @property
    def width(self) -> int:
        return self.time.width + 2 * len(self.periods)

    def encode(self, column: pd.Series, conventions: Conventions) -> Array:
        order = conventions.date_order or self.order
        days, _ = read_days(column, order, self.form, conventions.is_part)
        zone_differs = self.zoned is not None and self.zoned != times.has_zone(column)
        if zone_differs and not np.isnan(days).all():
            had, has = ("a", "none") if self.zoned else ("no", "one")
            notify(
                Code.TIME_ZONE,
                f"{self.name!r} had {had} time zone when fitting, and now has {has}. Times without "
                "a zone are taken as UTC, so they may be hours off. Write both the same way.",
                self.name,
            )
        angles = 2 * np.pi * days[:, None] / np.array(self.periods)
        circles = np.nan_to_num(np.hstack([np.sin(angles), np.cos(angles)])) / 2
        return np.hstack([self.time.scaled(days), circles])


def category_keys(text: pd.Series, prefix: int | None, padded: bool, keeps_case: bool) -> pd.Series:
    keys = text.str.normalize("NFKC") if keeps_case else cells.folded(text)
    if prefix:
        return keys.str.slice(0, prefix)
    keys = replaced(keys, r"^(\p{Nd}+)\.0$", r"\1")  # pandas writes 1.0 beside gaps
    # A spreadsheet may strip the zeros of a code between one file and the next.
    return replaced(keys, r"^0+(\p{Nd}+)$", r"\1") if padded else keys


@saved_as("Category")
@dataclass(frozen=True, eq=False)
class Category(Column):
    """One feature for each of `levels`, where "" is a gap. Any other value has all zeros.

    `rare` lists the values that were seen but got no feature, if they are few. `prefix` cuts
    long codes such as postcodes to their first characters.
    """

    levels: list[str]
    rare: list[str] | None
    prefix: int | None
    padded: bool
    keeps_case: bool
    kind = "category"

    @property
    def width(self) -> int:
        return len(self.levels)

    def encode(self, column: pd.Series, conventions: Conventions) -> Array:
        codes, text = cells.distinct_text(column)
        keys = self._keys(text)
        if (keys == "").all() and "" not in self.levels:
            report_empty(self.name, len(codes))
        if self.rare is not None:
            new = ~keys.isin(["", *self.levels, *self.rare]).to_numpy(bool)
            if count := int(new[codes].sum()):
                subject = f"Rows with a category of {self.name!r} unseen in training"
                notify_count(
                    Code.UNSEEN_CATEGORY,
                    subject,
                    count,
                    "in all, treated as unknown.",
                    self.name,
                    quoting=f"They hold {listing(text[new], 3)}.",
                )
        position = pd.Index(self.levels).get_indexer(keys)[codes]
        return self._one_hot(position)

    def encode_known(self, values: list[Any]) -> Array | None:
        """Encode a few cells quickly, or return None unless each is a value known from training."""
        keys = [unicodedata.normalize("NFKC", cells.cell_text(value)) for value in values]
        positions = [self._known.get(key if self.keeps_case else key.casefold()) for key in keys]
        return None if None in positions else self._one_hot(np.array(positions))

    @cached_property
    def _known(self) -> dict[str, int]:
        """The feature of each known value that `encode` would leave as it is, or −1 for none."""
        positions = {value: -1 for value in self.rare or () if value}
        positions |= {level: position for position, level in enumerate(self.levels)}
        codes, text = cells.distinct_text(pd.Series(list(positions), dtype=object))
        keys = self._keys(text).to_numpy(object)[codes]
        return {
            key: positions[key] for value, key in zip(positions, keys, strict=True) if key == value
        }

    def _keys(self, text: pd.Series) -> pd.Series:
        keys = category_keys(text, self.prefix, self.padded, self.keeps_case)
        if set(self.levels) <= {"", "false", "true"}:
            return keys.replace({"0": "false", "1": "true"})
        return keys

    def _one_hot(self, positions: Array) -> Array:
        return (positions[:, None] == np.arange(self.width)).astype(np.float64)


def word_counts(text: pd.Series, buckets: int) -> sp.csr_array:
    hasher = HashingVectorizer(n_features=buckets, binary=True, norm=None, alternate_sign=False)
    return sp.csr_array(hasher.transform(cells.folded(text).tolist()))


def word_rarity(words: sp.csr_array) -> Array:
    """Return inverse document frequencies, and 0 for a word that does not repeat."""
    n_texts_with = np.asarray(words.sum(axis=0)).ravel()
    return np.where(n_texts_with > 1, np.log((1 + words.shape[0]) / (1 + n_texts_with)) + 1, 0)
