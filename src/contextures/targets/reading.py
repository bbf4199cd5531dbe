"""Which target some labels have, and their values under it."""

import numbers
from collections.abc import Collection
from decimal import Decimal
from itertools import chain, count
from typing import Any

import numpy as np

from contextures.runtime.advice import (
    in_lines,
    retry,
)
from contextures.runtime.errors import InputError
from contextures.runtime.types import LARGEST_EXACT_INTEGER, Array
from contextures.targets.base import Target
from contextures.targets.classes import Classes
from contextures.targets.digits import decimals_for
from contextures.targets.numbers import Numbers
from contextures.targets.tags import TagCell, Tags

#: A target with more classes than this is more likely an ID or a quantity.
MOST_CLASSES = 1000
# More distinct whole numbers than this are taken for a quantity, unless the user says otherwise.
_MOST_GUESSED_CLASSES = 20
# Sums of squared targets must not overflow.
_LARGEST_TARGET = 1e100
# From here on, float64 no longer holds every whole number.

#: The choices of the argument `task`.
TASKS = (Classes.task, Numbers.task, Tags.task)
# A row's tags are joined by the first of these that no tag holds.
_SEPARATORS = ";|,"


def task_of(classify: bool, y: Any = None) -> str:
    """Return the task that the argument `classify` stands for, unless `y` holds tags."""
    if holds_tags(y):
        return Tags.task
    return Classes.task if classify else Numbers.task


def holds_tags(y: Any) -> bool:
    """Say whether a reader has made these labels into cells of tags."""
    are_objects = isinstance(y, np.ndarray) and y.dtype == object
    return are_objects and any(isinstance(cell, TagCell) for cell in y.flat)


def free_separator(tags: Collection[Any]) -> str:
    """Return a separator that none of the `tags` holds."""
    offered = chain(_SEPARATORS, (_SEPARATORS[0] * length for length in count(2)))
    return next(each for each in offered if not any(each in str(tag) for tag in tags))


def read_values(given: Array, task: str | None) -> tuple[Array, Target]:
    """Without a `task`, text and up to 20 whole numbers that repeat are classes."""
    if holds_tags(given):
        return _as_tags(given)
    if task == Tags.task:
        raise InputError("These labels hold no tags. Give each row a list of them.")
    given = _narrowed(given)
    classify = looks_like_classes(given) if task is None else task == Classes.task
    return _as_classes(given) if classify else _as_numbers(given)


def _as_numbers(values: Array) -> tuple[Array, Target]:
    if values.dtype.kind not in "biuf":
        raise InputError(f"Regression needs numbers, but the target holds {values[0]!r}.")
    values = values.astype(np.float64)
    if np.abs(values).max() > _LARGEST_TARGET:
        raise InputError("The target holds values too large to square. Rescale it.")
    least = 0.0 if values.min() >= 0 else -np.inf
    return values, Numbers(least, decimals_for(values))


def _as_classes(values: Array) -> tuple[Array, Target]:
    if values.dtype.kind == "f":
        raise InputError(
            in_lines(
                "Unknown label type: continuous. The target holds fractions, which cannot be "
                "classes.",
                retry("Use regression", task="regression"),
            )
        )
    classes, codes = np.unique(values, return_inverse=True)
    if len(classes) > MOST_CLASSES:
        raise InputError(
            in_lines(
                f"The target has {len(classes):,} classes, and the limit is {MOST_CLASSES:,}. "
                "Check that it is not an ID.",
                retry("If it holds amounts, use regression", task="regression"),
            )
        )
    return codes, Classes(classes)


def _as_tags(cells: Array) -> tuple[Array, Target]:
    first = cells[0]
    names = first.columns or sorted({tag for cell in cells for tag in cell.tags})
    if len(names) > MOST_CLASSES:
        raise InputError(
            f"The target has {len(names):,} tags, and the limit is {MOST_CLASSES:,}. Check that "
            "they are not free text."
        )
    column_of = {name: at for at, name in enumerate(names)}
    marks = np.zeros((len(cells), len(names)), np.int8)
    for row, cell in enumerate(cells):
        marks[row, [column_of[tag] for tag in cell.tags]] = 1
    are_numbers = all(isinstance(name, int) for name in names)
    classes = np.array(
        names if are_numbers else list(map(str, names)), int if are_numbers else object
    )
    return marks, Tags(classes, first.separator, is_matrix=first.columns is not None)


def looks_like_classes(values: Array) -> bool:
    if values.dtype.kind not in "iuf":
        return True
    distinct = len(np.unique(values))
    whole = bool((values == np.round(values)).all())
    few = distinct <= 2 or distinct <= min(_MOST_GUESSED_CLASSES, len(values) / 2)
    return whole and few


def _narrowed(values: Array) -> Array:
    """The labels in their plainest type, so that 1.0 among gaps comes back as 1."""
    if values.dtype == object:
        if all(isinstance(value, bool | np.bool_) for value in values):
            return values.astype(bool)
        numeric = [isinstance(value, numbers.Real | Decimal) for value in values]
        if all(numeric):
            values = np.array(
                [float(each) if isinstance(each, Decimal) else each for each in values]
            )
        elif any(numeric):
            raise InputError("The target mixes numbers and text. Make it one or the other.")
    if values.dtype.kind == "f":
        if np.isinf(values).any():
            raise InputError("Input y contains infinity. Use NaN to mark a row without a label.")
        if (values == np.round(values)).all() and np.abs(values).max() < LARGEST_EXACT_INTEGER:
            return values.astype(np.int64)
    return values
