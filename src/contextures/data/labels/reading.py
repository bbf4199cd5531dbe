"""Reading a target column as classes or numbers."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.data.cells.spellings import class_meanings
from contextures.data.columns.base import PLAIN, Conventions, is_numeric
from contextures.runtime.errors import InputError, argument, counted, listing
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array
from contextures.targets.reading import looks_like_classes

# A target with more distinct numbers or dates than this is not taken for a list of classes.
_MOST_CLASS_VALUES = 20
# Whole numbers with this many distinct values could be classes as well as amounts.
_FEWEST_DOUBTFUL_VALUES = 5
_MOST_DOUBTFUL_VALUES = 200
# From here on, float64 no longer holds every whole number.
_EXACT_INTEGERS = 2**53


def read_target(
    column: pd.Series, name: str, task: str | None, conventions: Conventions = PLAIN
) -> tuple[Array, bool]:
    """Return the labels, with None or NaN for a gap, and whether they are classes."""
    if column.dtype.kind == "b":
        return column.to_numpy(object, na_value=None), task != "regression"
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    codes, text = _distinct_labels(column)
    if (text == "").all():
        raise InputError(f"The target {name!r} has no labels: every cell is empty.")
    note_gaps(column[(text == "").to_numpy(bool)[codes]], name)
    numbers = cells.parse_numbers(text, None if is_numeric(column) else conventions.decimal)
    known = np.isfinite(numbers)
    gap = cells.is_number_gap(text)
    if task == "classification":  # none, 1, 2 may be three classes
        gap = gap & ~text.str.lower().eq("none").to_numpy(bool)
    words = ~known & ~gap
    _check_kind(text, known, words, name, task)
    if known.any() and not words.any():
        note_gaps(column[(gap & (text != "").to_numpy(bool))[codes]], name)
        values = numbers[codes]
        given = values[~np.isnan(values)]
        # 01 and 1 may be different classes.
        coded = bool(text.str.fullmatch(cells.PADDED_CODE).any())
        if task:
            classify = task == "classification"
        else:
            few_codes = coded and known.sum() <= _MOST_CLASS_VALUES
            classify = looks_like_classes(given) or len(set(given)) <= 2 or few_codes
            _note_close_call(given, classify, name)
        if not classify:
            return values, False
        whole = (given == np.round(given)).all() and np.abs(given).max() < _EXACT_INTEGERS
        if whole and not coded:
            return values, True
    counts = np.bincount(codes, minlength=len(text))
    return class_names(text, counts, name)[codes], True


def decimal_mark(task: str | None, find: Callable[[], str | None]) -> str | None:
    """Return the mark that `find` gives. Declared classes have none, and stay as written."""
    return None if task == "classification" else find()


def _distinct_labels(column: pd.Series) -> tuple[Array, pd.Series]:
    """Do as `distinct_text`, but with a database's null as a gap, and TRUE among 1s as 1."""
    codes, text = cells.distinct_text(column)
    lower = text.str.lower()
    text = text.mask(lower == cells.DATABASE_NULL, "")
    is_digit = text.str.fullmatch(r"[01](\.0+)?")
    if is_digit.any() and (is_digit | lower.isin(["true", "false"]) | (text == "")).all():
        text = text.mask(lower == "true", "1").mask(lower == "false", "0")
    return codes, text


def without_markers(column: pd.Series, markers: Sequence[Any], decimal: str | None) -> pd.Series:
    """Empty the cells that hold one of the `markers` of "no label", however it is spelt."""
    if not markers:
        return column
    codes, text = cells.distinct_text(column)
    _, written = cells.distinct_text(pd.Series(list(markers), dtype=object))
    numbers = cells.parse_numbers(text, None if is_numeric(column) else decimal)
    is_marker = cells.folded(text).isin(cells.folded(written)).to_numpy(bool)
    is_marker = is_marker | np.isin(numbers, cells.parse_numbers(written, None))
    return column.mask(is_marker[codes]) if is_marker.any() else column


def _note_close_call(given: Array, classify: bool, name: str) -> None:
    """Say which task was chosen for whole numbers that could be either classes or amounts."""
    n_values = len(np.unique(given))
    if n_values < _FEWEST_DOUBTFUL_VALUES or (given != np.round(given)).any():
        return
    repeats = n_values <= len(given) / 2
    if classify:
        choice = "classes. If they are amounts or ratings, pass " + argument("task='regression'")
    elif n_values <= _MOST_CLASS_VALUES or (repeats and n_values <= _MOST_DOUBTFUL_VALUES):
        choice = "amounts. If they are codes, pass " + argument("task='classification'")
    else:
        return
    text = f"{name!r} holds {n_values} different whole numbers, which were read as {choice}."
    notify(Code.TASK_IN_DOUBT, text, name)


def _check_kind(text: pd.Series, known: Array, words: Array, name: str, task: str | None) -> None:
    """Refuse words where numbers are expected, and dates.

    `known` marks the numbers among the distinct cells `text`, and `words` marks the words.
    """
    if task == "regression" and not known.any():
        raise InputError(f"Regression needs numbers, and {name!r} holds {listing(text[words], 3)}.")
    mostly_numbers = known.sum() > max(_MOST_CLASS_VALUES, words.sum())
    expects_numbers = task == "regression" or (not task and mostly_numbers)
    if words.any() and expects_numbers:
        raise InputError(
            f"The target {name!r} is numeric but for {listing(text[words], 3)}. Correct or empty "
            "those cells, or pass " + argument("task='classification'") + "."
        )
    if not task and cells.looks_like_dates(text).sum() > _MOST_CLASS_VALUES:
        raise InputError(
            f"The target {name!r} holds dates. Give a number, such as a count of days."
        )


def note_gaps(gaps: pd.Series, name: str) -> None:
    spelled = gaps.dropna().astype(str).str.strip()
    spelled = spelled[spelled != ""]
    if len(spelled):
        notify(
            Code.UNLABELLED_CELLS,
            f"In {name!r}, {len(spelled):,} cells that mark a gap count as unlabelled.",
            name,
            quoting=f"They hold {listing(spelled.unique())}.",
        )


def class_names(text: pd.Series, counts: Array, name: str) -> Array:
    """Return each text's class. Spellings that mean the same take the commonest one."""
    spellings = pd.DataFrame({"text": text, "key": class_meanings(text, counts), "count": counts})
    usual = spellings.sort_values("count", kind="stable").groupby("key")["text"].transform("last")
    labels = usual.sort_index().to_numpy(object)
    merged = text[labels != text.to_numpy(object)]
    if merged.size:
        notify(
            Code.MERGED_CLASSES,
            f"In {name!r}, {counted(merged.size, 'spelling')} joined a class that is usually "
            "spelled in another way.",
            name,
            quoting=f"That holds for {listing(merged, 3)}.",
        )
    labels[labels == ""] = None
    return labels
