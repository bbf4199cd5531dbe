"""Reading a target column as classes, numbers or tags."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from contextures.core.labels import are_unlabelled, label_array, read_labels
from contextures.data.cells import cells
from contextures.data.cells.spellings import class_meanings
from contextures.data.columns.base import PLAIN, Conventions, is_numeric
from contextures.data.input import Input
from contextures.data.labels.amounts import label_numbers
from contextures.data.labels.gaps import label_text
from contextures.data.labels.hints import NO_HINTS, Hints, are_among
from contextures.data.labels.markers import LabelCounts, check_far_numbers, check_markers
from contextures.data.labels.nearness import FEWEST_ORDERED_VALUES, near_values_are_alike
from contextures.data.labels.tag_cells import note_words_for_no_tag, split_tags, tag_text
from contextures.data.labels.tags import check_lists, check_separator, check_tags, is_list
from contextures.data.labels.tags_in_memory import with_tags_read
from contextures.runtime.advice import (
    also,
    in_lines,
    rerun,
    retry,
)
from contextures.runtime.errors import InputError, argument, counted, listing
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import LARGEST_EXACT_INTEGER, Array
from contextures.targets.reading import MOST_CLASSES, holds_tags, looks_like_classes
from contextures.targets.tags import EMPTY_LIST, TagCell, joined

# A target with more distinct numbers or dates than this is not taken for a list of classes.
_MOST_CLASS_VALUES = 20
# Where the rows cannot tell, more distinct whole numbers than this are amounts.
_MOST_DOUBTFUL_VALUES = 200
_IF_AMOUNTS = "If they are amounts or ratings"
_IF_CODES = "If they are codes"
_MOST_DECLARED_WORDS = 10  # more would bury the command
# From here on, float64 no longer holds every whole number.


@dataclass(frozen=True)
class Evidence:
    """The `rows` that labels belong to, made only if they are needed, and their `groups`.

    If they cannot tell amounts from codes, the user is asked, unless one `may_guess`.
    """

    rows: Callable[[], Input]
    groups: Array | None = None
    may_guess: bool = False


def read_target(
    column: pd.Series,
    name: str,
    task: str | None,
    conventions: Conventions = PLAIN,
    hints: Hints = NO_HINTS,
) -> tuple[Array, bool]:
    """Return the labels, with None or NaN for a gap, and whether the cells look like classes.

    Tags count as classes here, and each of their labels is a `TagCell`.
    """
    if hints.tags is not None:
        return _read_tags(column, name, hints), True
    if column.dtype.kind == "b":
        return column.to_numpy(object, na_value=None), task != "regression"
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    codes, text = distinct_labels(column, name, task, hints)
    text = _with_truth_as_digits(text)
    if (text == "").all():
        raise InputError(f"The target {name!r} has no labels: every cell is empty.")
    note_gaps(column[(text == "").to_numpy(bool)[codes]], name)
    counts = np.bincount(codes, minlength=len(text))
    numbers, unit = label_numbers(text, counts, None if is_numeric(column) else conventions.decimal)
    known = np.isfinite(numbers)
    is_class = text.str.lower().eq("none").to_numpy(bool) | are_among(text, hints.real_labels)
    gap = cells.is_number_gap(text) & ~is_class
    words = ~known & ~gap
    _check_kind(text, known, words, name, task)
    if known.any() and not words.any():
        values = numbers[codes]
        given = values[~np.isnan(values)]
        # 01 and 1 may be different classes.
        coded = bool(text.str.fullmatch(cells.PADDED_CODE).any())
        classify = task == "classification" if task else _look_like_names(given, coded, text)
        whole = (given == np.round(given)).all() and np.abs(given).max() < LARGEST_EXACT_INTEGER
        if not classify or (whole and not coded and unit is None):
            note_gaps(column[(gap & (text != "").to_numpy(bool))[codes]], name)
            _note_unit(unit, name)
            return values, classify
    return class_names(text, counts, name)[codes], True


def _read_tags(column: pd.Series, name: str, hints: Hints) -> Array:
    """Spellings of a tag are joined as those of a class are."""
    assert hints.tags is not None
    codes, text = tag_text(column, hints)
    is_gap = (text == "").to_numpy(bool)
    if is_gap.all():
        raise InputError(f"The target {name!r} has no labels: every cell is empty.")
    note_gaps(column[is_gap[codes]], name)
    tags = [split_tags(each, hints.tags) for each in text]
    note_words_for_no_tag(tags, name, hints)
    counts: Counter[str] = Counter()
    for each, n_rows in zip(tags, np.bincount(codes, minlength=len(text)), strict=True):
        counts.update(dict.fromkeys(each, n_rows))
    spellings = pd.Series(list(counts), dtype="string[pyarrow]")
    usual = class_names(spellings, np.array(list(counts.values()), int), name)
    name_of = dict(zip(counts, usual, strict=True))
    found = [TagCell(tuple(sorted({name_of[tag] for tag in each})), hints.tags) for each in tags]
    return np.where(is_gap, np.array(None), np.array(found, object))[codes]


def _look_like_names(given: Array, coded: bool, text: pd.Series) -> bool:
    n_values = len(np.unique(given))
    if n_values >= FEWEST_ORDERED_VALUES and _have_units(text):
        return False
    are_codes = coded and n_values <= max(_MOST_CLASS_VALUES, min(len(given) / 2, MOST_CLASSES))
    return looks_like_classes(given) or n_values <= 2 or are_codes


def _note_unit(unit: str | None, name: str) -> None:
    if unit:
        text = f"{name!r} was read as amounts, and is predicted in its commonest unit, {unit!r}."
        notify(Code.TARGET_UNIT, text, name)


def settled_target(
    column: pd.Series,
    name: str,
    task: str | None,
    conventions: Conventions,
    hints: Hints,
    evidence: Evidence | None,
) -> tuple[Array, bool]:
    """Do as `read_target`, but let the rows say what whole numbers are, and refuse a doubt."""
    if hints.tags is not None:
        y = _read_tags(column, name, hints)
        check_separator([cell for cell in y if cell], name, hints.tags, hints.real_labels)
        # A marker such as "unsure" is looked for among the cells that hold one tag.
        written = np.array([cell and str(cell) for cell in y], object)
        written[written == joined((), hints.tags)] = EMPTY_LIST
        check_markers(LabelCounts.of(written, name, hints.real_labels, in_file=True))
        return y, True
    check_lists(column, name, hints.real_labels, in_file=True)
    y, classify = read_target(column, name, task, conventions, hints)
    labels = LabelCounts.of(y, name, hints.real_labels, in_file=True)
    is_open = (
        task is None
        and labels.are_numbers
        and (is_numeric(column) or not _have_units(cells.distinct_text(column)[1]))
    )
    return y, _settled(y, labels, classify, evidence if is_open else None)


def settled_in_memory(
    y: Any, task: str | None, real_labels: Sequence[Any], evidence: Evidence | None = None
) -> tuple[Any, bool]:
    """Do as `settled_target` for Python's `y`, whose text is as meant unless it holds amounts."""
    name = y.name if isinstance(getattr(y, "name", None), str) else None
    y = tags_for_task(y, task, real_labels)
    if holds_tags(y):
        return y, True
    values = label_array(y)
    if (
        values.shape[1:] not in ((), (1,))
        or not values.ndim
        or are_unlabelled(values.ravel()).all()
    ):
        return y, task != "regression"  # the fit says what is wrong with it
    if isinstance(real_labels, str | int | float):
        real_labels = [real_labels]
    if values.dtype == object and any(map(is_list, values.ravel())):
        check_lists(pd.Series(values.ravel()), name, real_labels, in_file=False)
        y = values = np.array([cells.cell_text(value) for value in values.ravel()], object)
    amounts = as_amounts(values.ravel(), name or "y", task)
    if amounts is not None:
        y = values = amounts
    values = values.ravel()
    labels = LabelCounts.of(values, name, real_labels, in_file=False)
    if task:
        return y, _settled(values, labels, task == "classification", None)
    classify = read_labels(values, None).target.task == "classification"
    is_open = amounts is None and labels.are_numbers
    if is_open:
        values = np.where(are_unlabelled(values), np.nan, values).astype(float)
    return y, _settled(values, labels, classify, evidence if is_open else None)


def tags_for_task(y: Any, task: str | None, real_labels: Sequence[Any] = ()) -> Any:
    """Do as `with_tags_read`, if the `task` is tags, or is open and no list was vouched for."""
    is_open = task is None and not np.size(real_labels)
    return with_tags_read(y, None if is_open else task == "tags")


def reading_task(task: str | None, separator: str | None) -> str | None:
    """Return the task by which a file's cells are read, given the `separator` of any tags."""
    if separator is None and task == "tags":
        raise InputError(f"Name the separator of the tags with {argument('tags')}.")
    if separator is not None and task == "regression":
        cause = f"{argument('tags')} does not go with {argument('task')} regression."
        raise InputError(in_lines(cause, retry("For tags", task=None)))
    return task if separator is None else "tags"


def as_amounts(y: Array, name: str, task: str | None) -> Array | None:
    """Return the numbers in Python's texts such as "250 mm", or None if they are not to be read."""
    if task == "classification" or y.dtype.kind not in "OU":
        return None
    given = y[~are_unlabelled(y)]
    if not len(given) or not all(isinstance(value, str) for value in given):
        return None
    if task is None and all(value.isdigit() for value in given):  # text, and so names
        return None
    values, classify = read_target(pd.Series(y, dtype=object), name, task, hints=Hints((), True))
    return None if classify else values


def _have_units(text: pd.Series) -> bool:
    """Say whether some numbers have a unit, or a sign such as $ or %, as codes do not."""
    numbers = text[text.str.contains("[0-9]")]
    return not numbers.str.fullmatch("[-+−0-9.,'’ eE]+").all()


def _settled(y: Array, labels: LabelCounts, classify: bool, evidence: Evidence | None) -> bool:
    """Say whether the labels are classes, given that they look so or not."""
    check_markers(labels)
    if evidence and _may_be_either(labels):
        classify = _rows_show_classes(y, labels, classify, evidence)
    if classify:
        check_tags(labels)
    else:
        check_far_numbers(labels)
    return classify


def _may_be_either(labels: LabelCounts) -> bool:
    """Many values are codes only if most of them repeat."""
    counts = labels.counts
    if not labels.are_numbers or not FEWEST_ORDERED_VALUES <= len(counts) <= MOST_CLASSES:
        return False
    values = counts.index.to_numpy(float)
    are_whole = (values == np.round(values)).all() and abs(values).max() < LARGEST_EXACT_INTEGER
    return bool(are_whole and (len(counts) <= _MOST_CLASS_VALUES or 3 * (counts > 1).mean() >= 1))


def _rows_show_classes(y: Array, labels: LabelCounts, guess: bool, evidence: Evidence) -> bool:
    n_values = len(labels.counts)
    holds = f"{labels.name or 'y'!r} holds {n_values} different whole numbers"
    are_alike = near_values_are_alike(y, evidence.rows, evidence.groups)
    if are_alike is None:
        are_scattered = not guess and np.ptp(labels.counts.index) > _MOST_CLASS_VALUES
        seldom_repeat = 2 * n_values > labels.counts.sum()
        look_like_amounts = n_values > _MOST_DOUBTFUL_VALUES or (are_scattered and seldom_repeat)
        if not (evidence.may_guess or look_like_amounts):
            raise InputError(
                in_lines(
                    f"{holds}, and the rows do not show whether near values are alike.",
                    retry(_IF_AMOUNTS, task="regression"),
                    retry(_IF_CODES, task="classification"),
                )
            )
    classify = guess if are_alike is None else not are_alike
    if classify != guess or (are_alike is None and n_values <= _MOST_DOUBTFUL_VALUES):
        if classify:
            read_as, otherwise = "classes", rerun(_IF_AMOUNTS, task="regression")
        else:
            read_as, otherwise = "amounts", rerun(_IF_CODES, task="classification")
        text = in_lines(f"{holds}, which were read as {read_as}.", otherwise)
        notify(Code.TASK_IN_DOUBT, text, labels.name)
    return classify


def decimal_mark(task: str | None, find: Callable[[], str | None]) -> str | None:
    """Return the mark that `find` gives. Declared classes have none, and stay as written."""
    return None if task in ("classification", "tags") else find()


def distinct_labels(
    column: pd.Series, name: str, task: str | None, hints: Hints
) -> tuple[Array, pd.Series]:
    """Return each cell's position among the distinct cells, and those as text with "" for a gap."""
    if hints.tags is not None:
        return tag_text(column, hints)
    return label_text(column, name, hints, None if task is None else task == "regression")


def _with_truth_as_digits(text: pd.Series) -> pd.Series:
    """Among 0s and 1s, TRUE is 1."""
    lower = text.str.lower()
    is_digit = text.str.fullmatch(r"[01](\.0+)?")
    if is_digit.any() and (is_digit | lower.isin(["true", "false"]) | (text == "")).all():
        return text.mask(lower == "true", "1").mask(lower == "false", "0")
    return text


def without_markers(column: pd.Series, markers: Sequence[Any], decimal: str | None) -> pd.Series:
    """Empty the cells that hold one of the `markers` of "no label", however it is spelt."""
    if not markers:
        return column
    codes, text = cells.written_text(column)
    is_marker = are_among(text, markers, None if is_numeric(column) else decimal)
    return column.mask(is_marker[codes]) if is_marker.any() else column


def _check_kind(text: pd.Series, known: Array, words: Array, name: str, task: str | None) -> None:
    """Refuse words where numbers are expected, and dates.

    `known` marks the numbers among the distinct cells `text`, and `words` marks the words.
    """
    if task == "regression" and not known.any():
        raise InputError(f"Regression needs numbers, and {name!r} holds {listing(text[words], 3)}.")
    mostly_numbers = known.sum() > max(_MOST_CLASS_VALUES, words.sum())
    expects_numbers = task == "regression" or (not task and mostly_numbers)
    if words.any() and expects_numbers:
        markers = also(*text[words].iloc[:_MOST_DECLARED_WORDS])
        raise InputError(
            in_lines(
                f"The target {name!r} is numeric but for {listing(text[words], 3)}. Correct or "
                "empty those cells.",
                retry("Or, if they mark rows without a label", unlabelled=markers),
                retry("If all the values are classes", task="classification"),
            )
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
            f"In {name!r}, {counted(len(spelled), 'cell')} marking a gap will count as unlabelled.",
            name,
            quoting=f"Such cells hold {listing(spelled.unique())}.",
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
