"""The two tables of `explore`."""

from typing import Any

import numpy as np
import pandas as pd

from contextures.data.columns.table import name_key
from contextures.data.files.outputs import POSITION_COLUMN
from contextures.data.labels.sheets import NAMESAKE_SUFFIX
from contextures.exploring.copies import NO_ROW
from contextures.report.exploration.findings import FIRST_GROUP, Findings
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
    repeated = pd.Series(pile.positions[originals], dtype="Int64")
    table = pd.DataFrame(
        {
            POSITION_COLUMN: pile.positions,
            "group": findings.groups.level.of_rows + FIRST_GROUP,
            "x": _rounded(findings.places[:, 0]),
            "y": _rounded(findings.places[:, 1]),
            "duplicate_of": repeated.mask(originals == NO_ROW),
            **{name: _rounded(values) for name, values in scores.items()},
        }
    )
    if pile.ids is not None:
        name = str(pile.ids.name)
        is_taken = name_key(name) in table.columns
        table.insert(1, name + NAMESAKE_SUFFIX if is_taken else name, pile.ids.to_numpy())
    return table


def _rounded(values: Array) -> Array:
    return np.round(values.astype(float), _DECIMALS)
