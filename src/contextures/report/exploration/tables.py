"""The two tables of `explore`."""

from typing import Any

import numpy as np
import pandas as pd

from contextures.data.columns.table import name_key
from contextures.data.files.outputs import POSITION_COLUMN
from contextures.data.labels.sheets import NAMESAKE_SUFFIX
from contextures.exploring.copies import NO_ROW
from contextures.exploring.findings import FIRST_GROUP, Findings
from contextures.runtime.types import Array

_DECIMALS = 4  # of places and scores, whose further digits are chance


def table_of_groups(summary: dict[str, Any]) -> pd.DataFrame:
    table = pd.DataFrame(summary["groups"])
    table["typical_rows"] = [" ".join(map(str, rows)) for rows in table["typical_rows"]]
    return table


def table_of_rows(findings: Findings) -> pd.DataFrame:
    pile, originals = findings.pile, findings.copies.duplicate_of
    scores = {"oddness": findings.oddness.of_rows}
    if findings.novelty:
        scores["novelty"] = findings.novelty.of_rows
    originals = np.where(originals == NO_ROW, NO_ROW, pile.positions[originals])
    groups = findings.groups.level.of_rows
    return lines_of_rows(pile.positions, pile.ids, groups, findings.places, originals, scores)


def lines_of_rows(
    positions: Array,
    ids: pd.Series | None,
    groups: Array,
    places: Array,
    originals: Array,
    scores: dict[str, Array],
) -> pd.DataFrame:
    """`originals` has the position of the row that each repeats, if it repeats one."""
    table = pd.DataFrame(
        {
            POSITION_COLUMN: positions,
            "group": groups + FIRST_GROUP,
            "x": _rounded(places[:, 0]),
            "y": _rounded(places[:, 1]),
            "duplicate_of": pd.Series(originals, dtype="Int64").mask(originals == NO_ROW),
            **{name: _rounded(values) for name, values in scores.items()},
        }
    )
    if ids is not None:
        name = str(ids.name)
        is_taken = name_key(name) in table.columns
        table.insert(1, name + NAMESAKE_SUFFIX if is_taken else name, ids.to_numpy())
    return table


def _rounded(values: Array) -> Array:
    return np.round(values.astype(float), _DECIMALS)
