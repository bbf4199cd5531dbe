"""Python's arguments that have an entry for each row, which are joined by position."""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar, cast

import pandas as pd
from sklearn.base import BaseEstimator

from contextures.data.forms import as_table, is_on_dask
from contextures.data.sequences.sequences import Sequences
from contextures.runtime.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])

#: The arguments of contexts that have an entry for each row.
_ROWS_OF_CONTEXTS = ("embeddings", "views")


def row_by_row(*names: str, leaves_texts_lazy: bool = False) -> Callable[[Function], Function]:
    """Mark a function whose arguments of these `names` each have an entry for each row.

    It then gets them in one order, or refuses them if their indexes show that they are not. The
    first is the data. An estimator or a context stands for its teachers and views. If the function
    `leaves_texts_lazy`, data on Dask that may hold texts or paths is not computed with the others.
    """

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        assert set(names) <= set(signature.parameters)

        @functools.wraps(function)
        def checked(*positional: Any, **named: Any) -> Any:
            call = signature.bind(*positional, **named)
            given = {name: call.arguments[name] for name in names if name in call.arguments}
            data = given[names[0]]
            if leaves_texts_lazy and _may_hold_texts(data) and not _shuffles(data):
                only_index = given | {names[0]: data.index.to_series()}
                call.arguments.update(in_one_order(only_index) | {names[0]: data})
            else:
                call.arguments.update(in_one_order(given))
            return function(*call.args, **call.kwargs)

        return cast(Function, checked)

    return decorate


def in_one_order(given: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments, by their names, so that the same position means the same row."""
    given = given | _computed_together(given)
    indexes = [found for name, value in given.items() for found in _indexes(name, value)]
    for name, index in indexes[1:]:
        first, first_index = indexes[0]
        if _disagree(first_index, index):
            raise InputError(
                f"{name} has the index of {first} in another order, so it is unclear which entry "
                f"belongs to which row. To match them by index, pass {name}.reindex({first}.index)."
                f" To match them by position, pass {name}.to_numpy()."
            )
    return given


def named_columns(X: Any) -> pd.DataFrame | None:
    """Return a frame with the columns of a table, which for one on Dask has no rows."""
    if is_on_dask(X):
        return pd.DataFrame(columns=X.columns) if hasattr(X, "columns") else None
    table = as_table(X)
    return None if table is None else table.frame


def take_column(X: Any, label: Any) -> tuple[Any, pd.Series]:
    """Return a table without one of its `named_columns`, and that column in memory."""
    if is_on_dask(X):
        check_keeps_its_order(X)
        return X.drop(columns=[label]), X[label].compute()
    table = as_table(X)
    assert table is not None
    return table.without([label]), table.frame[label]


def check_keeps_its_order(X: Any) -> None:
    """Refuse data on Dask that is to be read more than once, unless a row keeps its position."""
    if _shuffles(X):
        raise InputError(
            "Dask shuffles X, so its rows may come in another order each time. Call persist() on "
            "it first, or write it to Parquet."
        )


def _may_hold_texts(X: Any) -> bool:
    if not (is_on_dask(X) and hasattr(X, "divisions")):
        return False
    return any(kind.kind in "OU" for kind in (X.dtypes if X.ndim == 2 else [X.dtype]))


def _indexes(name: str, value: Any) -> Iterator[tuple[str, pd.Index]]:
    """Yield the index of each part of an argument that names the rows, with that part's name."""
    if isinstance(value, pd.Series | pd.DataFrame):
        yield name, value.index
    elif isinstance(value, Sequences):
        yield from _indexes(name, value.data)
        yield from _indexes("group", value.group)
    elif isinstance(value, BaseEstimator):
        for inner, held in value.get_params(deep=False).items():
            if inner in _ROWS_OF_CONTEXTS or not isinstance(held, pd.Series | pd.DataFrame):
                yield from _indexes(inner, held)
    elif isinstance(value, Mapping):
        for key, column in value.items():
            yield from _indexes(f"{name}[{key!r}]", column)
    elif isinstance(value, list | tuple) and value and isinstance(value[0], BaseEstimator):
        for each in value:
            yield from _indexes(name, each)


def _disagree(first: pd.Index, second: pd.Index) -> bool:
    """An index that merely counts from 0 names no rows, unless the other has the same entries."""
    if len(first) != len(second) or first.equals(second):
        return False
    is_shared = first.to_flat_index().isin(second.to_flat_index())
    if is_shared.all() and first.nunique() == second.nunique():
        return True
    counting = pd.RangeIndex(len(first))
    return bool(is_shared.any()) and not (first.equals(counting) or second.equals(counting))


def _computed_together(given: dict[str, Any]) -> dict[str, Any]:
    """After a merge, Dask gives the rows in another order each time that it computes them."""
    lazy = {name: value for name, value in given.items() if is_on_dask(value)}
    if len(lazy) < 2:
        return {}
    import dask

    are_frames = all(hasattr(value, "divisions") for value in lazy.values())
    if not are_frames and len({_shuffles(value) for value in lazy.values()}) > 1:
        raise InputError(
            f"Dask shuffles {' and '.join(lazy)} apart, so their rows would come in different "
            "orders. Pass them as columns of one Dask DataFrame, or call persist() on that before "
            "you make arrays of it."
        )
    return dict(zip(lazy, dask.compute(*lazy.values()), strict=True))


def _shuffles(collection: Any) -> frozenset[Any]:
    """Return the steps that shuffle rows. Those of an array are settled, and cannot be shared."""
    import dask

    steps = collection.optimize() if hasattr(collection, "divisions") else collection
    keys = steps.__dask_graph__()
    return frozenset(key for key in keys if "shuffle" in dask.utils.key_split(key))
