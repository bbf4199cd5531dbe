"""Sorting the page's rows into a few bins by a column, so that the map can be coloured by it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from contextures.data.cells.cells import distinct_text, looks_like_dates, parse_dates, parse_numbers
from contextures.data.columns.base import Conventions
from contextures.runtime.types import Array

#: A row's bin is written as one character. From this one on, 21 need no escape in JSON or HTML.
FIRST_CODE = ord("A")
_MOST_KINDS = 19  # with the rest and the gaps, they are 21
_MOST_AMOUNTS = 7  # as many shades as the eye tells apart
_MOST_NUMBERED_KINDS = 12  # so few whole numbers are often classes, and each gets its colour
_LEAST_READ_SHARE = 0.9  # of the filled cells, for a column to count as numbers or dates
_LEAST_REPEATED_SHARE = 0.1  # with fewer cells that repeat, only their lengths make a pattern
_LONGEST_NAME = 60


@dataclass(frozen=True)
class Colouring:
    """Each row's bin, and the bins' `names`. Those after the first `n_coloured` are grey."""

    title: str
    bins: Array
    names: list[str]
    n_coloured: int
    is_ordered: bool

    def as_json(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "codes": (self.bins + FIRST_CODE).astype(np.uint8).tobytes().decode(),
            "names": self.names,
            "nColoured": self.n_coloured,
            "isOrdered": self.is_ordered,
        }


def by_score(title: str, scores: Array) -> Colouring:
    """The highest scores are the ones to look at, so the bins narrow towards the top."""
    edges = np.unique(np.quantile(scores, [0.5, 0.75, 0.9, 0.97, 0.99], method="lower"))
    return _in_ranges(title, scores, np.char.mod("%.3g", scores), edges)


def by_newness(is_new: Array) -> Colouring:
    names = ["Of a new kind", "Like older rows"]
    return Colouring("New kind", np.where(is_new, 0, 1), names, n_coloured=1, is_ordered=False)


def by_column(title: str, cells: Sequence[str], conventions: Conventions) -> Colouring:
    codes, distinct = distinct_text(pd.Series(cells, dtype="string[pyarrow]"))
    texts = distinct.to_numpy(object)[codes]
    is_filled = texts != ""
    amounts = _amounts(distinct, conventions)[codes]
    is_amount = ~np.isnan(amounts)
    if is_amount.any() and is_amount.sum() >= _LEAST_READ_SHARE * is_filled.sum():
        return _by_amounts(title, amounts, texts)
    repeats = pd.Series(texts[is_filled]).duplicated(keep=False)
    if len(distinct) > _MOST_KINDS and repeats.mean() < _LEAST_REPEATED_SHARE:
        lengths = np.array([len(text) for text in texts], float)
        return _by_amounts(f"{title}: length", lengths, np.char.mod("%d", lengths))
    commonest = pd.Series(texts[is_filled]).value_counts().index[:_MOST_KINDS]
    return _by_kinds(title, texts, list(commonest))


def _amounts(distinct: pd.Series, conventions: Conventions) -> Array:
    """Return the cells as numbers or as days, with NaN for any other."""
    if looks_like_dates(distinct).mean() >= _LEAST_READ_SHARE / 2:
        return parse_dates(distinct, conventions.date_order)
    return parse_numbers(distinct, conventions.decimal)


def _by_amounts(title: str, amounts: Array, texts: Array) -> Colouring:
    known = amounts[~np.isnan(amounts)]
    values, first = np.unique(known, return_index=True)
    spellings = texts[~np.isnan(amounts)][first]
    if len(values) <= _MOST_NUMBERED_KINDS and (values == values.round()).all():
        spelling_of = dict(zip(values, spellings, strict=True))
        spelt = [spelling_of.get(amount, text) for amount, text in zip(amounts, texts, strict=True)]
        return _by_kinds(title, np.array(spelt, object), list(spellings))
    shares = np.arange(1, _MOST_AMOUNTS) / _MOST_AMOUNTS
    return _in_ranges(title, amounts, texts, np.unique(np.quantile(known, shares, method="lower")))


def _by_kinds(title: str, texts: Array, kinds: list[str]) -> Colouring:
    names = [kind[:_LONGEST_NAME] for kind in kinds]
    return _with_rest(title, pd.Index(kinds).get_indexer(texts), names, texts, is_ordered=False)


def _in_ranges(title: str, amounts: Array, texts: Array, edges: Array) -> Colouring:
    """A range ends at its edge, and is named by its least and greatest cells as they are spelt."""
    ranges = np.where(np.isnan(amounts), -1, np.searchsorted(edges, amounts))
    bins = np.full(len(amounts), -1)
    names: list[str] = []
    for each in np.unique(ranges[ranges >= 0]):
        rows = np.flatnonzero(ranges == each)
        least, greatest = texts[rows[amounts[rows].argmin()]], texts[rows[amounts[rows].argmax()]]
        bins[rows] = len(names)
        names.append(str(least) if least == greatest else f"{least} to {greatest}")
    return _with_rest(title, bins, names, texts, is_ordered=True)


def _with_rest(
    title: str, bins: Array, names: list[str], texts: Array, is_ordered: bool
) -> Colouring:
    """Give the rows whose bin is -1 one for other values, and one for gaps."""
    n_coloured = len(names)
    is_gap = texts == ""
    for name, is_member in (("(other)", (bins < 0) & ~is_gap), ("(empty)", (bins < 0) & is_gap)):
        if is_member.any():
            bins = np.where(is_member, len(names), bins)
            names = [*names, name]
    return Colouring(title, bins, names, n_coloured, is_ordered)
