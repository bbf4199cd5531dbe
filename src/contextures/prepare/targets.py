"""Reading a target column as classes or numbers."""

import numpy as np
import pandas as pd

from contextures.core.labels import looks_like_classes
from contextures.prepare import cells
from contextures.prepare.columns import PLAIN, Conventions, is_numeric
from contextures.runtime.errors import InputError, argument, listing
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array


def read_target(
    column: pd.Series, name: str, task: str | None, conventions: Conventions = PLAIN
) -> tuple[Array, bool]:
    """The labels, with None or NaN for none, and whether they are classes."""
    if column.dtype.kind == "b":
        return column.to_numpy(object, na_value=None), task != "regression"
    column = column.dt.total_seconds() if column.dtype.kind == "m" else column
    codes, text = cells.distinct_text(column)
    if (text == "").all():
        raise InputError(f"The target {name!r} has no labels: every cell is empty.")
    _note_gaps(column[(text == "").to_numpy(bool)[codes]], name)
    numbers = cells.parse_numbers(text, None if is_numeric(column) else conventions.decimal)
    gap, known = cells.is_number_gap(text), np.isfinite(numbers)
    if task == "classification":  # none, 1, 2 may be three classes
        gap = gap & ~text.str.lower().eq("none").to_numpy(bool)
    words, values = ~known & ~gap, numbers[codes]
    if task == "regression" and not known.any():
        raise InputError(f"Regression needs numbers, and {name!r} holds {listing(text[words], 3)}.")
    if words.any() and (task == "regression" or (not task and known.sum() > max(20, words.sum()))):
        raise InputError(
            f"The target {name!r} is numeric but for {listing(text[words], 3)}. Correct or empty "
            "those cells, or pass " + argument("task='classification'") + "."
        )
    if not task and cells.looks_like_dates(text).sum() > 20:
        raise InputError(
            f"The target {name!r} holds dates. Give a number, such as a count of days."
        )
    if known.any() and not words.any():
        _note_gaps(column[(gap & (text != "").to_numpy(bool))[codes]], name)
        given = values[~np.isnan(values)]
        coded = bool(text.str.fullmatch(r"0\d+").any())  # 01 and 1 may be different classes
        few = looks_like_classes(given) or len(set(given)) <= 2 or (coded and known.sum() <= 20)
        if not (task == "classification" if task else few):
            return values, False
        if not coded and (given == np.round(given)).all() and np.abs(given).max() < 2**53:
            return values, True
    return class_names(text, np.bincount(codes, minlength=len(text)), name)[codes], True


def _note_gaps(gaps: pd.Series, name: str) -> None:
    spelled = gaps.dropna().astype(str).str.strip()
    if len(spelled := spelled[spelled != ""]):
        held = listing(spelled.unique())
        notify(
            Code.UNLABELLED_CELLS,
            f"In {name!r}, {len(spelled):,} cells that hold {held} count as unlabelled.",
            name,
        )


def class_names(text: pd.Series, counts: Array, name: str) -> Array:
    """Spellings that differ only by case take the commonest one."""
    spellings = pd.DataFrame({"text": text, "key": cells.folded(text), "count": counts})
    usual = spellings.sort_values("count", kind="stable").groupby("key")["text"].transform("last")
    labels = usual.sort_index().to_numpy(object)
    if (merged := text[labels != text.to_numpy(object)]).size:
        notify(
            Code.MERGED_CLASSES,
            f"In {name!r}, {listing(merged, 3)} joined the classes that differ only by case.",
            name,
        )
    labels[labels == ""] = None
    return labels
