"""Warnings of labels that may not mean what they would be taken for."""

from typing import Any

import numpy as np
import pandas as pd

from contextures.core.labels import are_unlabelled, label_array
from contextures.runtime.errors import argument
from contextures.runtime.notices import Code, notify

_MARKER_WORDS = {
    "unlabelled", "unlabeled", "no label", "unknown", "unsure", "missing", "tbd", "todo", "skip",
    "-", "--", "??", "???", "-1",
}  # fmt: skip
_MARKER_NUMBERS = (-1, -9, -99, -999, -9999, -99999, 999, 9999, 99999)
# A marker among numbers repeats in at least this share of the labels.
_LEAST_SHARE = 0.02
# Beside the classes 0 and 1, −1 is an ordinary class until it has more than this share.
_MOST_SHARE_OF_A_CLASS = 0.5
# Beside 1 alone it is the usual name of the other class, which may well be common.
_MOST_SHARE_OF_TWO = 0.8


def warn_of_markers(y: Any, name: str | None, in_file: bool) -> None:
    """Warn of a value that looks like a marker for "no label". It stays a label."""
    values = np.ravel(label_array(y))
    counts = pd.Series(values[~are_unlabelled(values)]).infer_objects().value_counts()
    are_numbers = counts.index.dtype.kind in "iuf"
    for value in counts.index.intersection(_MARKER_NUMBERS) if are_numbers else counts.index:
        if _stands_apart(value, counts) if are_numbers else str(value).lower() in _MARKER_WORDS:
            shown = f"{value:g}" if are_numbers else repr(value)
            remedy = f"declare it with {argument('unlabelled')}" if in_file else "make it NaN"
            labels = f"labels in {name!r}" if name else "labels"
            notify(
                Code.LABEL_MARKER,
                f"{counts.loc[value]:,} of the {counts.sum():,} {labels} "
                f"are {shown}, which is learned like any other. If it marks rows without a label, "
                f"{remedy}.",
                name,
            )


def _stands_apart(value: float, counts: pd.Series) -> bool:
    """Say whether a number repeats, and lies well outside all the others."""
    others = counts.index.drop(value)
    share = counts.loc[value] / counts.sum()
    if not len(others) or counts.loc[value] < 2 or share < _LEAST_SHARE:
        return False
    if value == -1 and set(others) <= {0, 1}:
        return bool(share > (_MOST_SHARE_OF_TWO if len(others) == 1 else _MOST_SHARE_OF_A_CLASS))
    if value == -1:
        return bool(others.min() >= 0)
    return bool(others.max() < value / 2 if value > 0 else others.min() > value / 2)
