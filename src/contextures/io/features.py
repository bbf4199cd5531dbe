"""A data set as an embedding with factors, for the commands that study one as it is."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from contextures.io.dataset import Dataset
from contextures.prepare import cells
from contextures.prepare.column_types import decide_column
from contextures.prepare.columns import Number, is_numeric, read_numbers
from contextures.prepare.preparation import MatrixPreparation, conventions_of
from contextures.prepare.sequences import Sequences
from contextures.prepare.targets import class_names
from contextures.runtime.errors import InputError, listing
from contextures.runtime.notices import Code, notify
from contextures.runtime.resources import reserve
from contextures.runtime.types import Array, dense


def embedding_of(dataset: Dataset, path: Path, scale: bool | None) -> Array:
    """A matrix; or a table's columns z1, z2, …, or else its numbers. Scaled only if asked."""
    X = dataset.X
    if isinstance(X, Sequences) or (not isinstance(X, pd.DataFrame) and X.dtype.kind not in "biuf"):
        raise InputError(f"{path} holds no embeddings. Make some with embed or transform.")
    if isinstance(X, pd.DataFrame):
        X = _numeric_part(X, path)
    elif not isinstance(X, np.ndarray) or X.dtype.kind != "f":
        reserve(8.0 * np.prod(X.shape), "A dense copy of the rows", "use fewer rows")
        X = dense(X).astype(np.float32)
    X = X.reshape(len(X), -1)
    if gaps := int(np.isnan(X[:, 0]).sum()):
        notify(
            Code.FILLED_GAPS,
            f"{gaps:,} rows of {path.name} hold NaN, which took its column's mean.",
        )
    return MatrixPreparation.fit(X, bool(scale))(X) if scale or gaps else X


def _numeric_part(table: pd.DataFrame, path: Path) -> Array:
    conventions = conventions_of(table)
    used = [name for name in table if re.fullmatch(r"z\d+", str(name))]
    used = used or [
        n for n in table if isinstance(decide_column(n, table[n], conventions, False), Number)
    ]
    if not used:
        raise InputError(f"{path} has no columns of numbers. Make embeddings with embed first.")
    if others := [name for name in table if name not in set(used)]:
        notify(
            Code.COLUMN_LEFT_OUT,
            f"The embedding is taken to be {len(used):,} columns, without {listing(others)}.",
        )
    X = np.column_stack([read_numbers(table[name], conventions) for name in used])
    if gaps := int(np.isnan(X).sum()):
        notify(Code.FILLED_GAPS, f"{gaps:,} empty cells of the embedding took their column's mean.")
    return MatrixPreparation.fit(X, False)(X)


def read_factor(column: pd.Series) -> Array:
    """Numbers if every value is one, and else text in its commonest spelling; None for a gap."""
    codes, text = cells.distinct_text(column)
    decimal = None if is_numeric(column) else conventions_of(column).decimal
    numbers, known = cells.parse_numbers(text, decimal), (text != "").to_numpy(bool)
    if np.isnan(numbers[known]).any() or text.str.fullmatch(r"0\d+").any():
        return class_names(text, np.bincount(codes, minlength=len(text)), str(column.name))[codes]
    values = [None if np.isnan(v) else v if v % 1 else int(v) for v in numbers.tolist()]
    return np.array(values, object)[codes]
