"""Arrow's columns as pandas holds them, where pyarrow's own conversion fails or rounds."""

from typing import Any

import pandas as pd
import pyarrow


def as_series(column: Any, dates_as_objects: bool = True) -> pd.Series:
    """Convert an Arrow array, chunked or not."""
    kind = column.type
    if pyarrow.types.is_nested(kind):  # pyarrow cannot convert a list of string views
        return pd.Series(column.to_pylist(), dtype=object)
    if pyarrow.types.is_dictionary(kind):  # polars' indices are unsigned, which pyarrow 16 refuses
        column = column.cast(pyarrow.dictionary(pyarrow.int32(), kind.value_type, kind.ordered))
    if pyarrow.types.is_integer(kind) and column.null_count:  # NumPy would make floats of them
        return column.to_pandas(types_mapper=pd.ArrowDtype)
    return column.to_pandas(date_as_object=dates_as_objects)
