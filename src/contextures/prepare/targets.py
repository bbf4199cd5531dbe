"""Reading a target column as classes or numbers."""

import numpy as np
import pandas as pd

from contextures.core.labels import looks_like_classes
from contextures.prepare import cells
from contextures.prepare.columns import PLAIN, Conventions, is_numeric
from contextures.runtime.errors import InputError, argument, listing
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array

# A target with more distinct numbers or dates than this is not taken for a list of classes.
_MOST_CLASS_VALUES = 20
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
    codes, text = cells.distinct_text(column)
    if (text == "").all():
        raise InputError(f"The target {name!r} has no labels: every cell is empty.")
    _note_gaps(column[(text == "").to_numpy(bool)[codes]], name)
    numbers = cells.parse_numbers(text, None if is_numeric(column) else conventions.decimal)
    known = np.isfinite(numbers)
    gap = cells.is_number_gap(text)
    if task == "classification":  # none, 1, 2 may be three classes
        gap = gap & ~text.str.lower().eq("none").to_numpy(bool)
    words = ~known & ~gap
    _check_kind(text, known, words, name, task)
    if known.any() and not words.any():
        _note_gaps(column[(gap & (text != "").to_numpy(bool))[codes]], name)
        values = numbers[codes]
        given = values[~np.isnan(values)]
        coded = bool(text.str.fullmatch(r"0\d+").any())  # 01 and 1 may be different classes
        if task:
            classify = task == "classification"
        else:
            few_codes = coded and known.sum() <= _MOST_CLASS_VALUES
            classify = looks_like_classes(given) or len(set(given)) <= 2 or few_codes
        if not classify:
            return values, False
        whole = (given == np.round(given)).all() and np.abs(given).max() < _EXACT_INTEGERS
        if whole and not coded:
            return values, True
    counts = np.bincount(codes, minlength=len(text))
    return class_names(text, counts, name)[codes], True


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


def _note_gaps(gaps: pd.Series, name: str) -> None:
    spelled = gaps.dropna().astype(str).str.strip()
    spelled = spelled[spelled != ""]
    if len(spelled):
        held = listing(spelled.unique())
        notify(
            Code.UNLABELLED_CELLS,
            f"In {name!r}, {len(spelled):,} cells that hold {held} count as unlabelled.",
            name,
        )


def class_names(text: pd.Series, counts: Array, name: str) -> Array:
    """Return each text's class. Spellings that differ only by case take the commonest one."""
    spellings = pd.DataFrame({"text": text, "key": cells.folded(text), "count": counts})
    usual = spellings.sort_values("count", kind="stable").groupby("key")["text"].transform("last")
    labels = usual.sort_index().to_numpy(object)
    merged = text[labels != text.to_numpy(object)]
    if merged.size:
        notify(
            Code.MERGED_CLASSES,
            f"In {name!r}, {listing(merged, 3)} joined the classes that differ only by case.",
            name,
        )
    labels[labels == ""] = None
    return labels
