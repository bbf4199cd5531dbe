"""Whether a word such as NA or none marks a gap in a target, or names a class."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.data.labels.amounts import label_numbers
from contextures.data.labels.hints import Hints, are_among, ways_to_settle
from contextures.data.labels.nearness import FEWEST_ORDERED_VALUES
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array
from contextures.targets.reading import looks_like_classes

_NONE = "none"
_NAMES = ("Na", "Nan", "Nat", "nat", "NAT")  # no program writes a gap so
_NAMES_OR_GAPS = ("NA", "na")
_MOSTLY_GAPS = ("na", "n/a", "n.a.", "null")
# Beside empty cells, one of those may be an answer if it is this common.
_LEAST_ANSWERS = 5
_LEAST_ANSWER_SHARE = 0.1
_SHORT_CODE = "[A-Z]{2,5}"  # as EU is, beside which NA may be North America


class _Meaning(Enum):
    GAP = auto()
    LABEL = auto()
    UNCLEAR = auto()


@dataclass(frozen=True)
class _Company:
    """The rest of a column. `n_numbers` counts its classes if those are numbers, and else is 0."""

    n_rows: int
    n_empty: int
    n_numbers: int
    has_codes: bool
    gaps_are_empty: bool

    def meaning(self, word: str, count: int) -> _Meaning:
        """A column has one way to mark gaps, so the word is free if empty cells do that job."""
        is_free = self.gaps_are_empty or self.n_empty >= count
        is_minor = 2 * count <= self.n_rows
        if word.lower() == _NONE:
            if not self.n_numbers or (is_free and self.n_numbers < FEWEST_ORDERED_VALUES):
                return _Meaning.LABEL
            return _Meaning.UNCLEAR if is_free or is_minor else _Meaning.GAP
        if word in (*_NAMES, *_NAMES_OR_GAPS) and not self.n_numbers:
            if is_free or word in _NAMES:
                return _Meaning.LABEL
            is_unclear = is_minor and (self.has_codes or self.n_empty > 0)
            return _Meaning.UNCLEAR if is_unclear else _Meaning.GAP
        is_common = count >= max(_LEAST_ANSWERS, _LEAST_ANSWER_SHARE * (self.n_rows - self.n_empty))
        if word.lower() in _MOSTLY_GAPS and is_free and is_common and not self.gaps_are_empty:
            return _Meaning.UNCLEAR
        return _Meaning.GAP


def label_text(
    column: pd.Series, name: str, hints: Hints, are_numbers: bool | None
) -> tuple[Array, pd.Series]:
    """Do as `distinct_text`, but keep the words that are classes here, and refuse unclear ones.

    `are_numbers` says whether the user has declared the labels to be numbers, or classes.
    """
    codes, text = cells.written_text(column)
    is_word = text.str.lower().isin([*cells.GAPS, cells.DATABASE_NULL, _NONE]).to_numpy(bool)
    is_open = is_word & (text != "").to_numpy(bool) & ~are_among(text, hints.real_labels)
    if not is_open.any():
        return codes, text
    counts = np.bincount(codes, minlength=len(text))
    company = None if are_numbers else _company(text, counts, is_word, hints, are_numbers is None)
    if company is None:
        return codes, text.mask(is_open, "")
    is_gap = is_open.copy()
    for at in np.flatnonzero(is_open):
        word = text.iloc[at]
        count = counts[(text == word).to_numpy(bool)].sum()
        meaning = company.meaning(word, count)
        if meaning is _Meaning.UNCLEAR:
            raise InputError(
                f"In {name!r}, {count:,} of the {len(codes):,} cells hold {word!r}, which may be "
                f"a gap or a class. {ways_to_settle(word, in_file=True)}"
            )
        is_gap[at] = meaning is _Meaning.GAP
    return codes, text.mask(is_gap, "")


def may_be_labels(column: pd.Series, real_labels: Sequence[Any]) -> Array:
    """Mark the cells, in one part of a column, that the whole column may show to be labels."""
    codes, text = cells.written_text(column)
    counts = np.bincount(codes, minlength=len(text))
    is_minor = 2 * counts <= len(codes)
    is_word = text.str.lower().isin(cells.GAPS).to_numpy(bool)
    is_kept = ~is_word | is_minor | are_among(text, real_labels)
    return np.asarray(is_kept & (text != "").to_numpy(bool))[codes]


def _company(
    text: pd.Series, counts: Array, is_word: Array, hints: Hints, may_be_numbers: bool
) -> _Company | None:
    """Return None for amounts, among which every such word is a gap."""
    is_other = ~is_word & ~cells.is_number_gap(text)
    others = text[is_other]
    numbers, _ = label_numbers(others, counts[is_other], None)
    n_numbers = 0
    if may_be_numbers and len(others) and not np.isnan(numbers).any():
        are_digits = np.isin(numbers, np.arange(10)).all()
        if not (are_digits or looks_like_classes(np.repeat(numbers, counts[is_other]))):
            return None
        n_numbers = len(np.unique(numbers))
    is_code = others.str.fullmatch(_SHORT_CODE) & ~others.isin(["YES", "NO", "TRUE", "FALSE"])
    return _Company(
        n_rows=int(counts.sum()),
        n_empty=int(counts[(text == "").to_numpy(bool)].sum()),
        n_numbers=n_numbers,
        has_codes=bool(2 * is_code.sum() >= max(len(others), 1)),
        gaps_are_empty=hints.gaps_are_empty,
    )
