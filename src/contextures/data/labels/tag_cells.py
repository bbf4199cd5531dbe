"""Cells of a file that hold several tags: joined by a separator, or as a list."""

import re
from typing import Any

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.data.labels.hints import Hints, are_among
from contextures.runtime.advice import in_lines, rerun, retry
from contextures.runtime.errors import InputError
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array
from contextures.targets.reading import free_separator
from contextures.targets.tags import joined

_QUOTED = "'[^']*'|\"[^\"]*\""
_WRITTEN_LIST = re.compile(rf"\[(?:\s*(?:{_QUOTED}),?)*\s*\]")
_WORDS_FOR_NO_TAG = ("none", "no tag", "no tags", "nothing")


def is_collection(cell: Any) -> bool:
    return isinstance(cell, list | tuple | set | frozenset | np.ndarray)


def split_tags(text: str, separator: str) -> list[str]:
    """Return the tags in a text, trimmed. It may be written as a list, like ['a', 'b']."""
    if _WRITTEN_LIST.fullmatch(text.strip()):
        parts = [quoted[1:-1] for quoted in re.findall(_QUOTED, text)]
    else:
        parts = text.split(separator.strip() or None)
    return [tag for part in parts if (tag := " ".join(part.split()))]


def tag_text(column: pd.Series, hints: Hints) -> tuple[Array, pd.Series]:
    """Do as `label_text`. Each text has its tags once and in order, or else a lone separator."""
    separator = hints.tags
    assert separator is not None
    if column.dtype.kind == "O" and not isinstance(column.dtype, pd.StringDtype):
        column = column.astype(object).map(lambda cell: as_joined(cell, separator))
    codes, written = cells.written_text(column)
    tags = [split_tags(text, separator) for text in written]
    # A word such as NA is a tag if some cell has it beside another.
    in_company = {tag for each in tags if len(each) > 1 for tag in each}
    is_gap = written.str.lower().isin([*cells.GAPS, cells.DATABASE_NULL]).to_numpy(bool)
    is_gap = is_gap & ~are_among(written, [*hints.real_labels, *in_company, joined((), separator)])
    texts = [joined(sorted(set(each), key=str.casefold), separator) for each in tags]
    is_gap |= (written == "").to_numpy(bool)
    return codes, pd.Series(texts, dtype="string[pyarrow]").mask(is_gap, "")


def as_joined(cell: Any, separator: str) -> Any:
    """Write a list as text. Any other cell stays as it is."""
    if not is_collection(cell):
        return cell
    tags = [text for item in cell if (text := cells.cell_text(item).strip())]
    for tag in tags:
        if (separator.strip() or " ") in tag:
            cause = f"The tag {tag!r} holds the separator {separator!r}, so it would become two."
            raise InputError(in_lines(cause, retry("Choose another", tags=free_separator(tags))))
    return joined(tags, separator)


def note_words_for_no_tag(tags: list[list[str]], name: str, hints: Hints) -> None:
    """Say that a word such as "none", which only ever stands alone, became a tag."""
    assert hints.tags is not None
    alone = {each[0] for each in tags if len(each) == 1}
    alone -= {tag for each in tags if len(each) > 1 for tag in each}
    for word in sorted(alone - set(hints.real_labels)):
        if word.lower() in _WORDS_FOR_NO_TAG:
            text = in_lines(
                f"In {name!r}, {word.lower()!r} was read as a tag. For a row without tags, write "
                f"{joined((), hints.tags)!r}.",
                rerun("If it really is a tag", real_labels=[*hints.real_labels, word]),
            )
            notify(Code.LABEL_MARKER, text, name)
