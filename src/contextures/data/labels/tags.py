"""Labels that hold several tags, such as billing#bug, though nobody has said so."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.data.labels.markers import LabelCounts
from contextures.runtime.advice import (
    also,
    in_lines,
    rerun,
    retry,
)
from contextures.runtime.errors import InputError
from contextures.runtime.notices import Code, notify
from contextures.targets.tags import TagCell

# For each separator, how many tags must turn up both first and later. A name seldom holds one of
# the first three, but may well hold the others.
_SEPARATORS = {";": 1, "|": 1, "#": 1, ",": 2, "+": 2, "/": 2, "&": 2}
_SPACE = " "
_IN_A_LIST = "in a list"
_FOR_LISTS = ";"  # the separator to advise, which then only joins the predictions
# Parquet's lists are read as their words in order. So many names are seldom in order by chance.
_FEWEST_SORTED = 6
_WRAPPING = " []{}()'\""  # as in ['billing', 'bug']


def check_tags(labels: LabelCounts) -> None:
    """Refuse such labels, unless the user has vouched for one that has the separator."""
    names = [name for name in labels.counts.index if isinstance(name, str)]
    for separator in (*_SEPARATORS, _SPACE):
        if example := _joined_label(names, separator):
            form = f"joined by {separator!r}"
            _refuse(example, separator, form, labels.name, labels.real_labels, labels.in_file)


def check_separator(
    rows: Sequence[TagCell], name: str, separator: str, real_labels: Sequence[Any]
) -> None:
    """Refuse tags that are all joined by another than the `separator`, and warn if some are."""
    tags = list(dict.fromkeys(tag for row in rows for tag in row.tags))
    for other in _SEPARATORS:
        example = _joined_label(tags, other)
        if not example or any(other in str(value) for value in real_labels):
            continue
        vouching = also(example)
        if all(len(row.tags) < 2 for row in rows):
            raise InputError(
                in_lines(
                    f"No label in {name!r} has tags joined by {separator!r}, so those such as "
                    f"{example!r} would each become one tag.",
                    retry(f"To cut them at {other!r}", tags=other),
                    retry("If each really is one tag", real_labels=vouching),
                )
            )
        text = in_lines(
            f"In {name!r}, words that are joined by {other!r} were read as one tag. If they are "
            f"several, join them by {separator!r}.",
            rerun("If they really are one", real_labels=vouching),
        )
        notify(Code.LABEL_MARKER, text, name, quoting=f"One such is {example!r}.")


def check_lists(
    column: pd.Series, name: str | None, real_labels: Sequence[Any], in_file: bool
) -> None:
    """Do the same for cells that are lists, whose text has spaces between the items."""
    for cell in column if column.dtype.kind == "O" else ():
        if is_list(cell) and len(cell) > 1:
            _refuse(cells.cell_text(cell), _SPACE, _IN_A_LIST, name, real_labels, in_file)


def is_list(cell: Any) -> bool:
    return isinstance(cell, list | np.ndarray)


def _refuse(
    example: str,
    separator: str,
    form: str,
    name: str | None,
    real_labels: Sequence[Any],
    in_file: bool,
) -> None:
    if not any(separator in str(value) for value in real_labels):
        where = f" in {name!r}" if name else ""
        raise InputError(
            in_lines(
                f"Labels{where} such as {example!r} seem to hold several tags, {form}, and each "
                "combination would become a class.",
                _way_to_tags(separator, form == _IN_A_LIST, in_file),
                retry("If each really is one label", real_labels=also(example)),
            )
        )


def _way_to_tags(separator: str, are_lists: bool, in_file: bool) -> str:
    if in_file:
        return retry("To predict each tag", tags=_FOR_LISTS if are_lists else separator)
    if are_lists:
        return retry("To predict each tag", task="tags")
    return f"To predict each tag, give ContextureTagger lists, as from y.str.split({separator!r})."


def _joined_label(names: list[str], separator: str) -> str | None:
    """Return a label of several tags. The parts of a path, as in tools/saws, keep their places."""
    parts = {name: _parts(name, separator) for name in names}
    joined = {name: tags for name, tags in parts.items() if len(tags) > 1}
    if any(len(set(tags)) < len(tags) for tags in joined.values()):  # pairs, such as A/A and A/G
        return None
    alone = {tags[0] for tags in parts.values() if len(tags) == 1}
    of_labels = [name for name, tags in joined.items() if alone.issuperset(tags)]
    first = {tags[0] for tags in parts.values() if tags}
    moving = first & {tag for tags in joined.values() for tag in tags[1:]}
    if separator == _SPACE:  # most names have several words, so it takes more to tell
        are_sorted = all(name.split() == sorted(name.split()) for name in joined)
        if moving and are_sorted and len(joined) >= _FEWEST_SORTED:
            return next(iter(joined))
        return of_labels[0] if len(of_labels) > 1 and 2 * len(of_labels) > len(joined) else None
    if len(moving) >= _SEPARATORS[separator]:
        return next(name for name, tags in joined.items() if moving.intersection(tags[1:]))
    if separator == ";" and len(joined) > 1:
        return next(iter(joined))
    return of_labels[0] if of_labels else None


def _parts(name: str, separator: str) -> list[str]:
    return [tag for part in name.casefold().split(separator) if (tag := part.strip(_WRAPPING))]
