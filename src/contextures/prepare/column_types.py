"""Deciding what kind each column is."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from contextures.prepare import cells
from contextures.prepare.columns import (
    Category,
    Column,
    Conventions,
    Date,
    Dropped,
    Number,
    Text,
    category_keys,
    is_numeric,
    read_days,
    read_numbers,
    word_counts,
)
from contextures.prepare.embedded import Vectors, holds_vectors
from contextures.prepare.table import Table
from contextures.runtime.errors import listing
from contextures.runtime.types import Array, Matrix

MOST_LEVELS = 64
_WORD_BUCKETS, _TEXT_WIDTH = 1 << 14, 24
_MEASURED = r"[<>≤≥~]?=? ?-?\d[\d.,]* ?[^\d\s]{0,6}"
_ID_NAME = re.compile(r"(?i:(^|[ _.-])(id|uuid)$|^(index|(unnamed: |column )\d+)$)|[a-z]I[dD]$")
_CODE_NAME = re.compile(r"(?i)post_? ?(al)?_? ?code|(^|[ _])(zip|plz)(_? ?code)?$")


def decide_column(table: Table, label: Hashable, scale: bool) -> Column:
    name = str(label)
    column = table.frame[label]
    conventions = table.conventions
    if holds_vectors(column):
        return Vectors.fit(name, column, table.embedders.get(name))
    if column.dtype.kind == "M":
        return _date(name, column, conventions)
    is_code = bool(_CODE_NAME.search(name))
    if is_numeric(column) and not is_code:
        return _number(name, read_numbers(column, conventions), scale, conventions.decimal)
    codes, text = cells.distinct_text(column)
    counts = np.bincount(codes, minlength=len(text))
    filled = counts * ~cells.is_number_gap(text)

    def most(fits: Array) -> bool:
        return bool(filled @ fits >= 0.9 * filled.sum() > 0)

    zeros, widths = text.str.fullmatch(r"0\d+").to_numpy(bool), text.str.len()[filled > 0]
    padded = bool(zeros.any() and (widths.nunique() == 1 or filled @ zeros > 0.05 * filled.sum()))
    if not (padded or is_code or isinstance(column.dtype, pd.CategoricalDtype)):
        if most(~np.isnan(cells.parse_numbers(text, conventions.decimal))):
            return _number(name, read_numbers(column, conventions), scale, conventions.decimal)
        if most(cells.looks_like_dates(text)):
            return _date(name, column, conventions)
    words = text.str.count(" ").to_numpy(float) + 1
    if len(text) > min(2 * MOST_LEVELS, len(column) / 2) and filled @ words >= 3 * filled.sum() > 0:
        return _text(name, text, counts)
    found = _category(name, text, counts, padded, is_code)
    if (
        isinstance(found, Dropped)
        and not (padded or is_code)
        and most(text.str.fullmatch(_MEASURED).to_numpy(bool))
    ):
        marked = text[np.isnan(cells.parse_numbers(text, conventions.decimal)) & (filled > 0)]
        if len(marked):
            return Dropped(
                name,
                f"numbers with units or marks, such as {listing(marked, 2)}",
                remedy="make them plain numbers",
            )
    return found


def _number(name: str, values: Array, scale: bool, decimal: str | None = None) -> Column:
    known = values[~np.isnan(values)]
    gaps = len(values) - len(known)
    marks_gaps = gaps >= max(2, 0.01 * len(values))
    if not len(known):
        return Dropped(name, "empty")
    if known.min() == known.max() and not marks_gaps:
        return Dropped(name, "the same value in every row")
    if len(values) >= 30 and not gaps and (known == np.round(known)).all():
        if (np.diff(known) == 1).all() and not 1500 <= known[0] < known[-1] <= 2200:  # or years
            return Dropped(name, "counts the rows")
        if _ID_NAME.search(name) and len(np.unique(known)) > max(MOST_LEVELS, len(known) / 20):
            return Dropped(name, "an identifier")
    size = max(np.abs(known).max(), 1e-300)  # squares of huge values would overflow
    spread = float((known / size).std() * size) or 1.0
    note = "standardised" if scale else "as it is"
    if gaps:
        note += f"; {gaps:,} gaps filled with the median" + " and marked" * marks_gaps
    fill, centre = float(np.median(known)), float(known.mean())
    return Number(name, note, fill, centre, spread if scale else None, marks_gaps, decimal)


def _date(name: str, column: pd.Series, conventions: Conventions) -> Column:
    days, order = read_days(column, conventions.date_order)
    time = _number("", days + 0.5, scale=True)  # the half keeps daily rows from passing as a count
    if not isinstance(time, Number):
        return Dropped(name, time.note)
    time = Number(name, "", time.fill - 0.5, time.centre - 0.5, time.spread, time.marks_gaps)
    span = np.nanmax(days) - np.nanmin(days)
    cycles = {"season": 365.2425, "weekday": 7.0, "hour": 1.0}
    cycles = {
        label: period
        for label, period in cycles.items()
        if span > period and np.nanmax(days % period) > np.nanmin(days % period)
    }
    return Date(name, ", ".join(["time", *cycles]), time, list(cycles.values()), order)


def _category(name: str, text: pd.Series, counts: Array, padded: bool, is_code: bool) -> Column:
    def tally(prefix: int | None) -> pd.Series:
        keys = category_keys(text, prefix, padded).to_numpy(object)
        return pd.Series(counts).groupby(keys).sum().sort_values(ascending=False, kind="stable")

    prefix, sizes = None, tally(None)
    if len(sizes) == 1:
        return Dropped(name, "the same value in every row" if sizes.index[0] else "empty")
    if is_code and len(sizes) > 2 * MOST_LEVELS:
        prefix = next((p for p in (3, 2) if len(tally(p)) <= 2 * MOST_LEVELS), 1)
        sizes = tally(prefix)
    kept = sizes if len(sizes) <= 12 else sizes[sizes > 1].iloc[:MOST_LEVELS]
    named = sizes.drop("", errors="ignore")
    if kept.drop("", errors="ignore").sum() < 0.2 * named.sum() and named.mean() < 30:
        return Dropped(name, f"an identifier or name: {len(sizes):,} values that seldom repeat")
    note = f"{len(sizes):,} categories" + (f" by their first {prefix} characters" if prefix else "")
    if len(kept) < len(sizes):
        note += f"; the {len(sizes) - len(kept):,} rarest share one bucket"
    rare = sorted(sizes.index[len(kept) :]) if len(sizes) <= 5000 else None
    return Category(name, note, sorted(kept.index), rare, prefix, padded)


def word_rarity(words: Matrix) -> Array:
    """Inverse document frequencies, and 0 for a word that does not repeat."""
    seen = np.asarray(words.sum(axis=0)).ravel()
    return np.where(seen > 1, np.log((1 + words.shape[0]) / (1 + seen)) + 1, 0)


def _text(name: str, text: pd.Series, counts: Array) -> Column:
    order = np.argsort(cells.folded(text).to_numpy(object), kind="stable")
    words = word_counts(text.iloc[order[:: 1 + len(order) // 20_000]], _WORD_BUCKETS)
    rarity = word_rarity(words)
    width = min(_TEXT_WIDTH, words.shape[0] - 1, int((rarity > 0).sum()))
    if width < 1:
        return Dropped(name, "text in which no word repeats")
    unit = normalize(words.multiply(rarity).tocsr())
    directions = randomized_svd(unit, width, random_state=0)[2].T
    directions *= np.sqrt(2 / max((unit @ directions).var(axis=0).sum(), 1e-6))
    return Text(
        name, f"free text, as {width} word-pattern features", rarity, directions.astype("f4")
    )
