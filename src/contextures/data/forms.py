"""The one conversion from the forms in which Python holds rows to a `Table` or a matrix."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import scipy.sparse as sp
from sklearn.utils import check_array

from contextures.data.cells.arrow import as_series
from contextures.data.cells.characters import frame_with_whole_characters, with_whole_characters
from contextures.data.cells.nested import with_every_digit
from contextures.data.columns.table import Table
from contextures.runtime.errors import InputError, counted
from contextures.runtime.types import Matrix

#: The name of the column that a bare list of texts becomes.
TEXT_COLUMN = "text"


def as_rows(X: Any, least_rows: int = 1) -> Table | Matrix:
    """Return `X` as a table, or else as a numeric matrix in which images are flattened."""
    table = as_table(X)
    if table is None:
        return as_matrix_rows(X, least_rows)
    if len(table) < least_rows:
        rows = counted(len(table), "row")
        raise InputError(f"The table has {rows}, and it needs at least {least_rows}.")
    return table


def as_table(X: Any) -> Table | None:
    """Return `X` as a table, or None if it has neither named columns nor texts."""
    if isinstance(X, Table):
        return X
    if isinstance(X, pd.DataFrame):
        return Table(frame_with_whole_characters(X))
    if isinstance(X, str):
        raise InputError("X is one string. Give a list of texts, or a table.")
    if sp.issparse(X):  # one sparse format is also a mapping
        return None
    if isinstance(X, Mapping):
        return Table(_from_mapping(with_whole_characters(dict(X))))
    if hasattr(X, "__arrow_c_stream__") and hasattr(X, "schema"):  # polars, Arrow and their kin
        return Table(_from_arrow(X))
    first = _first_value(X)
    if isinstance(first, Mapping):
        if not all(isinstance(row, Mapping) for row in X):
            raise InputError("Some rows of X are dicts, and some are not.")
        records = with_whole_characters(list(X))
        return Table(with_every_digit(pd.DataFrame(records), records))
    if isinstance(first, str):
        texts = pd.Series(np.asarray(X, dtype=object), dtype=object)
        name = getattr(X, "name", None)
        return Table(frame_with_whole_characters(texts.to_frame(name or TEXT_COLUMN)), named=False)
    return None


def is_on_dask(X: Any) -> bool:
    return hasattr(X, "to_delayed")


def _from_arrow(X: Any) -> pd.DataFrame:
    # Through its stream, polars gives types that our lowest pyarrow cannot convert.
    table = X.to_arrow() if hasattr(X, "to_arrow") else pyarrow.table(X)
    if table.schema.pandas_metadata:  # it says which columns were an index
        return table.to_pandas(date_as_object=False)
    columns = [as_series(column, dates_as_objects=False) for column in table.columns]
    return pd.DataFrame(dict(enumerate(columns))).set_axis(table.column_names, axis=1)


def _from_mapping(X: Mapping[str, Any]) -> pd.DataFrame:
    """Read a dict as whole columns if every value is a list, and else as one row."""
    if not all(map(pd.api.types.is_list_like, X.values())):
        return pd.DataFrame([X])
    try:
        return pd.DataFrame(dict(X))
    except ValueError as error:
        raise InputError(f"The lists in X are not the columns of one table: {error}.") from error


def _first_value(X: Any) -> Any:
    """Return the first entry of a flat collection that is no gap, or None."""
    if isinstance(X, list | tuple):
        values = X
    elif len(getattr(X, "shape", ())) == 1 or isinstance(X, pyarrow.Array | pyarrow.ChunkedArray):
        values = np.asarray(X).tolist()
    else:
        return None
    return next((value for value in values if pd.isna(value) is not True), None)


def without_mask(X: Any) -> Any:
    """Return a masked array with NaN where it was masked, and anything else as it is."""
    if not isinstance(X, np.ma.MaskedArray) or X.dtype.kind not in "biuf":
        return X
    return np.where(X.mask, np.nan, X.data) if X.mask.any() else X.data


def as_matrix_rows(X: Any, least_rows: int = 1) -> Matrix:
    """Return `X` as a numeric matrix, in which images are flattened."""
    X = without_mask(X)
    if isinstance(X, np.ndarray) and X.ndim > 2:
        X = X.reshape(len(X), -1)
    if isinstance(X, list) and len({row.shape for row in X if isinstance(row, np.ndarray)}) > 1:
        raise InputError("The arrays in X differ in shape. If they are series, pass Sequences(X).")
    try:
        X = check_array(
            X, accept_sparse="csr", ensure_all_finite=False, ensure_min_samples=least_rows
        )
    except ValueError as error:
        raise InputError(str(error)) from error
    return X if isinstance(X, np.ndarray) else sp.csr_array(X)
