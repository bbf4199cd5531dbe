"""A column's distinct values, and fitting them as categories."""

from collections import Counter

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.data.cells.spellings import case_matters, common_variants
from contextures.data.columns.base import IDENTIFIER, Category, Column, Dropped, category_keys
from contextures.data.columns.ngrams import count_words
from contextures.runtime.advice import (
    also,
    in_lines,
    rerun,
)
from contextures.runtime.errors import listing
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array

#: A category gets a feature for at most this many values. Few labels could not use more.
MOST_LEVELS = 64
_MANY_VALUES = 2 * MOST_LEVELS
_ALL_LEVELS_KEPT = 12  # with no more values than this, even one that occurs once gets a feature
# A column is names, and no category, if its features would cover few rows and values seldom repeat.
_LEAST_COVERED_SHARE = 0.2
_LEAST_MEAN_REPEATS = 30
_MOST_LISTED_RARE_VALUES = 5000

_MOST_CELLS = 0.9  # the share of filled cells that decides a column's kind; the rest are typos
_PADDED_SHARE = 0.05  # of cells with a leading zero, from which the column holds codes
_WORDS_IN_A_TEXT = 3  # on average; fewer make a name or a label
_WORD = r"\b[^\W\d_]{2,}\b"
_LEAST_RECURRENCES = 3


class Values:
    """A column's distinct cells as `text`, with their `counts`. `filled` counts no gaps."""

    def __init__(self, column: pd.Series) -> None:
        codes, self.text = cells.distinct_text(column)
        self.counts = np.bincount(codes, minlength=len(self.text))
        self.filled = self.counts * ~cells.is_number_gap(self.text)

    def mostly(self, holds: Array) -> bool:
        """Say whether something `holds` of most filled cells, given an entry for each value."""
        return bool(self.filled @ holds >= _MOST_CELLS * self.filled.sum() > 0)

    def quoted(self) -> str:
        """Return a sentence that shows a few of the values."""
        return f"Its cells are {listing(self.text[self.filled > 0], 3)}."

    def are_padded(self) -> bool:
        """Say whether they are codes with leading zeros."""
        has_zero = self.text.str.fullmatch(cells.PADDED_CODE).to_numpy(bool)
        one_length = self.text.str.len()[self.filled > 0].nunique() == 1
        often = self.filled @ has_zero > _PADDED_SHARE * self.filled.sum()
        return bool(has_zero.any() and (one_length or often))

    def are_free_text(self) -> bool:
        # A category's values repeat. Gaps do too, so they count only among very few values.
        half_of_filled = max(self.filled.sum() / 2, _ALL_LEVELS_KEPT)
        if len(self.text) <= min(_MANY_VALUES, self.counts.sum() / 2, half_of_filled):
            return False
        n_words = self.filled @ count_words(self.text)
        return bool(n_words >= _WORDS_IN_A_TEXT * self.filled.sum() > 0)

    def are_words_with_codes(self) -> bool:
        """Say whether they are like "TESCO 4411": unique by their digits, in words that recur."""
        text = self.text.astype(object)
        has_code = (text.str.contains(r"\d") & text.str.contains(" ")).to_numpy(bool)
        if 2 * (self.filled @ has_code) < self.filled.sum():
            return False
        words = text.str.casefold().str.findall(_WORD).map(set)
        n_values_with = Counter(word for some in words for word in some)
        most = _MOST_CELLS * np.count_nonzero(self.filled)  # a word in all of them tells nothing
        telling = {word for word, n in n_values_with.items() if _LEAST_RECURRENCES <= n < most}
        has_telling = np.array([not telling.isdisjoint(some) for some in words])
        return bool(2 * (self.filled @ has_telling) >= self.filled.sum())


def fit_category(
    name: str, values: Values, is_postcode: bool, keeps_case: bool | None = None
) -> Column:
    """If `keeps_case` is given, the user has named the kind, and so the column is no identifier."""
    is_told = keeps_case is not None
    if keeps_case is None:
        keeps_case = not is_postcode and _decide_case(name, values)
    padded = values.are_padded()

    def sizes_by(prefix: int | None) -> pd.Series:
        keys = category_keys(values.text, prefix, padded, keeps_case).to_numpy(object)
        totals = pd.Series(values.counts).groupby(keys).sum()
        return totals.sort_values(ascending=False, kind="stable")

    prefix = None
    sizes = sizes_by(None)
    if len(sizes) == 1:
        return Dropped(name, "the same value in every row" if sizes.index[0] else "empty")
    if is_postcode and len(sizes) > _MANY_VALUES:  # its first characters name the region
        prefix = next((length for length in (3, 2) if len(sizes_by(length)) <= _MANY_VALUES), 1)
        sizes = sizes_by(prefix)
    kept = sizes if len(sizes) <= _ALL_LEVELS_KEPT else sizes[sizes > 1].iloc[:MOST_LEVELS]
    filled = sizes.drop("", errors="ignore")
    covers_few = kept.drop("", errors="ignore").sum() < _LEAST_COVERED_SHARE * filled.sum()
    if covers_few and filled.mean() < _LEAST_MEAN_REPEATS and not (is_told and len(kept)):
        remedy = "a category needs values that repeat" if is_told else ""
        held = f"{IDENTIFIER} or name: {len(sizes):,} values that seldom repeat"
        return Dropped(name, held, remedy)
    note = f"{len(sizes):,} categories"
    if prefix:
        note += f" by their first {prefix} characters"
    if len(kept) < len(sizes):
        note += f"; the {len(sizes) - len(kept):,} rarest share one bucket"
    rare = sorted(sizes.index[len(kept) :]) if len(sizes) <= _MOST_LISTED_RARE_VALUES else None
    return Category(name, note, sorted(kept.index), rare, prefix, padded, keeps_case)


def _decide_case(name: str, values: Values) -> bool:
    """Say whether values that differ only by case stay apart, and tell the user of any such."""
    variants = common_variants(values.text, values.counts)
    if not variants:
        return False
    keeps_case = case_matters(variants)
    done, undo = ("kept apart", "category") if keeps_case else ("read as one value", "code")
    notify(
        Code.COLUMN_IN_DOUBT,
        in_lines(
            f"In {name!r}, spellings that differ only by case were {done}.",
            rerun("If that is wrong", columns=also({name: undo})),
        ),
        name,
        quoting=f"Such spellings are {listing(variants[0], 3)}.",
    )
    return keeps_case
