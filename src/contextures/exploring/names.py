"""A short name for each group, from what its rows have and the others lack."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.data.columns.base import Column
from contextures.data.columns.counted_text import CountedText
from contextures.data.columns.embedded import Vectors
from contextures.data.columns.table import Table, require_column
from contextures.data.input import Input
from contextures.data.preparation import Preparation
from contextures.data.table.preparation import TablePreparation
from contextures.exploring.naming.conditions import Conditions
from contextures.exploring.naming.facets import Facet, Worded, facets_of
from contextures.exploring.naming.members import Members, draw_rows
from contextures.exploring.naming.paths import Paths
from contextures.exploring.naming.phrases import Phrases
from contextures.runtime.deadline import stop_if_late
from contextures.runtime.notices import holding
from contextures.runtime.types import Array

Basis = Literal["phrases", "conditions", "paths", "number"]
_Describer = Phrases | Conditions | Paths
_BASES: dict[type, Basis] = {Phrases: "phrases", Conditions: "conditions", Paths: "paths"}


@dataclass(frozen=True)
class Name:
    """What a group is called, and how well that fits.

    A name is true of a row that has any of its phrases, meets all of its conditions, or has all of
    its words in its path. Conditions and words are true of about 80% of the group or more. A group
    of which nothing can be said goes by its number, and has no parts and no shares.

    Attributes:
        text: the name, which no other group of its level has.
        basis: what it is made of.
        parts: its phrases, conditions or words, of which the first tells most.
        share_inside: the share of the group's rows of which it is true.
        share_outside: the share of all other rows of which it is true.
    """

    text: str
    basis: Basis = "number"
    parts: tuple[str, ...] = ()
    share_inside: float | None = None
    share_outside: float | None = None


def name_groups(
    data: Input,
    preparation: Preparation,
    levels: Sequence[Array],
    paths: Sequence[str] | None = None,
    seed: int = 0,
) -> list[list[Name]]:
    """Return, for each level, the names of its groups 0, 1, 2 and so on.

    Args:
        data: the rows.
        preparation: what made their features. Only the columns that it reads can name a group.
        levels: for each way to group the rows, each row's group, or -1 for none.
        paths: for a folder of photos or recordings, each row's path within it.
        seed: decides which of very many rows are read.
    """
    if not levels:
        return []
    rows, weights = draw_rows(levels, seed)
    with holding():  # the user has had the notices about these cells
        describer = _describer(data.table(), preparation, rows, paths)
    return [
        _names(describer, groups[rows], int(groups.max()) + 1, weights)
        for groups in map(np.asarray, levels)
    ]


def _describer(
    table: Table | None, preparation: Preparation, rows: Array, paths: Sequence[str] | None
) -> _Describer | None:
    if table is not None and isinstance(preparation, TablePreparation):
        used = [column for column in preparation.columns if column.width]
        frame = table.frame.iloc[rows]
        values = {each: frame[require_column(frame, each.name, "The data")] for each in used}
        texts = {each: _texts(values[each]) for each in used if _is_text(each)}
        if len(texts) == len(used):
            return Phrases(["\n".join(row) for row in zip(*texts.values(), strict=True)])
        facets: list[Facet] = [Worded(each.name, texts[each]) for each in texts]
        for column in used:
            facets += facets_of(column, values[column], replace(table.conventions, is_part=True))
        if facets:
            return Conditions(facets)
        if paths is None and table.named and _lists_files(used[0]):
            return Paths(_texts(values[used[0]]))
    if paths is None:
        return None
    return Paths(np.asarray(paths, object)[rows].tolist())


def _is_text(column: Column) -> bool:
    if isinstance(column, Vectors):
        return column.embedder is not None and not column.embedder.files
    return isinstance(column, CountedText)


def _lists_files(column: Column) -> bool:
    return isinstance(column, Vectors) and column.embedder is not None and column.embedder.files


def _texts(values: pd.Series) -> list[str]:
    texts = [cells.cell_text(value).strip() for value in values.astype(object)]
    return ["" if text.lower() in cells.GAPS else text for text in texts]


def _names(
    describer: _Describer | None, groups: Array, n_groups: int, weights: Array
) -> list[Name]:
    names = [Name(f"Group {group + 1}") for group in range(n_groups)]
    if describer is None:
        return names
    taken: set[frozenset[str]] = set()
    for group in np.unique(groups[groups >= 0]).tolist():
        stop_if_late()
        members = Members(groups == group, weights)
        found = describer.describe(members)
        parts = found.parts
        if frozenset(parts) in taken and found.spare:
            parts = [*parts, found.spare[0]]
        taken.add(frozenset(parts))
        if parts:
            shares = members.shares(found.is_true)
            names[group] = Name(", ".join(parts), _BASES[type(describer)], tuple(parts), *shares)
    return _told_apart(names)


def _told_apart(names: list[Name]) -> list[Name]:
    """Add the group's number to each name that several groups have."""
    counts = Counter(frozenset(name.parts) for name in names)
    return [
        replace(name, text=f"{name.text} (group {group + 1})")
        if name.parts and counts[frozenset(name.parts)] > 1
        else name
        for group, name in enumerate(names)
    ]
