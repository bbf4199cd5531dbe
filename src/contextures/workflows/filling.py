"""Giving the user's own rows back with the target filled in, and saying how right they are."""

from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow

from contextures.core.labels import are_unlabelled
from contextures.data.cells.cells import LARGEST_WHOLE
from contextures.data.columns.table import find_column
from contextures.data.files.data_file import DataPath, as_data_file
from contextures.data.labels.filled import CONFIDENCE_COLUMN, GIVEN, PREDICTED, SOURCE_COLUMN
from contextures.data.own_rows.cells import arrow_column, python_cells, written
from contextures.data.own_rows.filled_column import FilledColumn, GivenLabels
from contextures.data.own_rows.filled_tags import FilledTags
from contextures.data.own_rows.reading import read_own_rows
from contextures.data.own_rows.rows import Layout, OwnRows, free_name
from contextures.data.own_rows.workbooks import check_size
from contextures.data.own_rows.writing import check_destination, is_for_excel, write_own_rows
from contextures.evaluation.whole_file import metric_of_file, perfect_score
from contextures.runtime.advice.python import advising
from contextures.runtime.errors import InputError, argument
from contextures.runtime.notices import holding
from contextures.runtime.privacy import private_as
from contextures.runtime.progress import stage
from contextures.runtime.types import Array
from contextures.targets.metrics import METRICS
from contextures.workflows.answering import Answers, answers_in_file, answers_in_memory
from contextures.workflows.fit_inputs import INPUTS, TESTS, FileInput, MemoryInput, version_of
from contextures.workflows.results import FitResult

_CONFIDENCE_DECIMALS = 3
_UNNAMED_TARGET = "target"


@advising()
def check_fill(data: DataPath, target: str | None, to: str | PathLike[str]) -> None:
    """Refuse, before a fit, a filled file that `fill_file` could not write after it.

    Parameters
    ----------
    data, target
        As for `fit_file`.
    to : str or path
        As for `fill_file`.
    """
    data, to = as_data_file(data), Path(to)
    if target is None:
        raise InputError(f"{argument('to')} needs labels. Pass {argument('target')}.")
    check_destination(to, data)
    if is_for_excel(to):
        own = read_own_rows(data)
        check_size(own, to, n_added=2 if own.find(target) else 3)


@advising()
def fill_file(result: FitResult, to: str | PathLike[str]) -> None:
    """Write the data of a fit with its target filled in. This is `fit --fill`.

    Parameters
    ----------
    result : FitResult
        What `fit_file` returned. Its summary gains `filled`, and its report says how right the
        whole file is, so save it afterwards.
    to : str or path
        A .csv, .tsv, .parquet or .xlsx file. One that is your own, or that you have changed, is
        never replaced.
    """
    check_destination(Path(to), _file_input(result).data)
    write_filled(result, filled_rows(result), Path(to))


def filled_rows(result: FitResult) -> OwnRows:
    """Return the rows of a fit's file, filled in, and add their score to the `result`."""
    source = _file_input(result)
    data = source.data
    if version_of(data.location) != source.version:
        raise InputError(f"{data.location.name} has changed since it was read. Fit again.")
    own = read_own_rows(data)
    places = np.flatnonzero(own.is_data)
    labelled = places[source.positions] if not own.are_paths else own.places_of(source.ids)
    name = own.find(source.target)
    column = None if name is None else own.column(name)
    cells = [None] * len(own) if column is None else python_cells(column)
    given = _labels_of_file(source, labelled, None if column is None else cells)
    answers = answers_in_file(result.model, data, _guesses_apart(source, own))
    answers = replace(answers, places=places[answers.places])
    kind = None if column is None else _arrow_type(column)
    holds_text = own.layout.is_text or (kind is not None and _is_text_type(kind))
    filling = _Filling.of(result, given, answers, own.layout, holds_text)
    filling.record(result, len(places))

    name = name or source.target
    columns = {name: filling.target_cells(cells)} | filling.marks([*own.names, name], len(own))
    if data.id and own.id_column is None and source.ids is not None:  # a file of labels has them
        ids = np.full(len(own), None)
        ids[labelled] = source.ids.to_numpy(object)
        columns = {data.id: ids.tolist()} | columns
    series = {
        key: _series(cells, own, kind if key == name else None) for key, cells in columns.items()
    }
    return own.with_columns(series)


def write_filled(result: FitResult, rows: OwnRows, to: Path) -> None:
    with private_as(result), stage(f"Writing {to.name}"):
        write_own_rows(to, rows)


@advising()
def fill(result: FitResult, X: Any) -> pd.DataFrame:
    """Return the rows that `evaluate` was given, with the target filled in.

    Parameters
    ----------
    result : FitResult
        What `evaluate` returned. Its summary gains `filled`, and its report says how right the
        whole table is.
    X : table, matrix, list of texts or Sequences
        The same rows, in the same order.

    Returns
    -------
    DataFrame
        A copy of `X` if that is a DataFrame, with the target, its `source` ("label" or "model")
        and the model's `confidence`. For other data, only those three columns.

    Examples
    --------
    >>> import pandas as pd
    >>> from contextures import evaluate, fill
    >>> rows = pd.DataFrame({"mm": [1.5, 2.5, 8.5, 9.5, 2.0, 9.0]})
    >>> rows["size"] = ["small", "small", "large", "large", None, None]
    >>> filled = fill(evaluate(None, rows, "size"), rows)
    >>> filled[["size", "source"]].tail(3).to_numpy().tolist()
    [['large', 'label'], ['small', 'model'], ['large', 'model']]
    """
    source = INPUTS.get(result)
    if not isinstance(source, MemoryInput):
        raise InputError("fill needs what evaluate returned for some labels. Files have fill_file.")
    source.check_rows(X)
    answers = answers_in_memory(result.model, X, source.guesses)
    n_rows = len(source.values)
    frame = X.copy() if isinstance(X, pd.DataFrame) else pd.DataFrame(index=source.cells.index)
    cells = python_cells(source.cells)
    places = np.flatnonzero(~are_unlabelled(source.values))
    labels, are_own = [cells[place] for place in places], np.ones(len(places), bool)
    given = GivenLabels(places, source.values[places], labels, are_own, [None] * len(places))
    filling = _Filling.of(result, given, answers, Layout(), holds_text=False)
    filling.record(result, n_rows)

    name = result.exact["target"]
    name = (
        free_name(_UNNAMED_TARGET, list(frame))
        if name is None
        else find_column(frame, name) or name
    )
    filled = pd.Series(filling.target_cells(cells), frame.index, object)
    frame[name] = _like(filled, source.cells.dtype)
    for key, marks in filling.marks(list(frame), n_rows).items():
        frame[key] = pd.Series(
            marks, frame.index, float if key.startswith(CONFIDENCE_COLUMN) else None
        )
    return frame


@dataclass(frozen=True)
class _Filling:
    """The given labels in their `column`, and the model's `answers` for just the other rows."""

    column: FilledColumn
    answers: Answers

    @classmethod
    def of(
        cls, result: FitResult, given: GivenLabels, every: Answers, layout: Layout, holds_text: bool
    ) -> "_Filling":
        """A blank row gets an answer only if the labels show what such rows are."""
        is_given = np.isin(every.places, given.places)
        knows_blanks = (every.are_blank & is_given).any()
        answers = every.only(~is_given & (~every.are_blank | knows_blanks))
        target = result.model.fitted_.target
        kind = FilledTags if target.takes_several else FilledColumn
        return cls(kind(given, target, layout, holds_text, result.exact["unit"]), answers)

    def target_cells(self, own: list[Any]) -> list[Any]:
        return self.column.cells(own, self.answers.places, self.answers.predictions)

    def marks(self, taken: list[Any], n_places: int) -> dict[str, list[Any]]:
        """Return the columns that say where each cell is from, and how sure the model is of it."""
        sources, confidences = np.full((2, n_places), None)
        sources[self.column.given.places] = GIVEN
        sources[self.answers.places] = PREDICTED
        if not self.column.amounts:  # an amount is hardly ever exactly right
            confidences[self.answers.places] = self.answers.confidences.round(_CONFIDENCE_DECIMALS)
        return {
            free_name(SOURCE_COLUMN, taken): sources.tolist(),
            free_name(CONFIDENCE_COLUMN, taken): confidences.tolist(),
        }

    def record(self, result: FitResult, n_rows: int) -> None:
        """Give the summary its `filled`. That has a score only if a test bears one out."""
        n_given, n_predicted = len(self.column.given.places), len(self.answers.places)
        test = result.exact["evaluation"]
        name = metric_of_file(self.column.target, test and test["metric"])
        score: dict[str, Any] = dict.fromkeys(["value", "low", "high"])
        if not n_predicted:
            score = asdict(perfect_score(METRICS[name]))
        elif test and not result.exact["withheld"]:
            step = self.column.amounts.step if self.column.amounts else None
            score = asdict(TESTS[result].of_whole_file(METRICS[name], n_given, n_predicted, step))
        counts = {"given": n_given, "predicted": n_predicted}
        counts["left_empty"] = n_rows - n_given - n_predicted
        result._add_to_summary(filled={"metric": name, **score, **counts})


def _file_input(result: FitResult) -> FileInput:
    source = INPUTS.get(result)
    if not isinstance(source, FileInput):
        raise InputError(
            "fill_file needs what fit_file returned for a target. Data in memory has fill."
        )
    return source


def _guesses_apart(source: FileInput, own: OwnRows) -> pd.Series | None:
    """Return the fit's guesses, unless the data has them itself."""
    if source.guesses is None or own.find(source.data.guess or ""):
        return None
    if not own.are_paths and len(source.positions) < own.is_data.sum():
        raise InputError("To fill in data of this size, its guesses must be one of its columns.")
    return source.guesses.cells.set_axis(
        np.asarray(source.ids if own.are_paths else source.positions)
    )


def _labels_of_file(source: FileInput, places: Array, own: list[Any] | None) -> GivenLabels:
    """`places` holds that of each row that was read, and `own` any column of the data's own."""
    column = source.column
    with holding():
        values, _ = column.as_target(source.target, source.task)
    rows = np.flatnonzero(~are_unlabelled(values))
    cells = (
        python_cells(column.cells.iloc[rows]) if own is None else [own[at] for at in places[rows]]
    )
    are_own = np.full(len(rows), own is not None)
    decimals = [column.conventions.decimal] * len(rows)
    if column.of_files is not None:
        lines = column.of_files[column.of_files["row"].isin(rows)]
        for at, cell, decimal in zip(
            np.searchsorted(rows, lines["row"]), lines["cell"], lines["decimal"], strict=True
        ):
            cells[at], are_own[at], decimals[at] = cell, False, decimal
    return GivenLabels(places[rows], values[rows], cells, are_own, decimals)


def _arrow_type(column: pd.Series) -> Any:
    """Return the type of a Parquet file's column, or of the values in its dictionary."""
    kind = getattr(column.dtype, "pyarrow_dtype", None)
    return kind.value_type if kind is not None and pyarrow.types.is_dictionary(kind) else kind


def _is_text_type(kind: Any) -> bool:
    return kind in (pyarrow.string(), pyarrow.large_string(), pyarrow.string_view())


def _series(cells: list[Any], own: OwnRows, kind: Any) -> pd.Series:
    """Return a new column in the terms of the `own` rows, and of this Arrow type if it can be."""
    if own.layout.is_text:
        mark = own.layout.decimal or ("," if own.layout.separator == ";" else ".")
        texts = [
            written(c).replace(".", mark) if isinstance(c, float) else written(c) for c in cells
        ]
        return pd.Series(texts, dtype=object)
    if own.layout.sheet:  # a sheet's column may mix types
        return pd.Series(cells, dtype=object)
    if all(cell is None for cell in cells):  # the confidences of amounts
        kind = pyarrow.float64()
    return pd.Series(pd.arrays.ArrowExtensionArray(arrow_column(cells, kind)))


def _like(filled: pd.Series, dtype: Any) -> pd.Series:
    """Give the cells their old type, unless that would change one."""
    try:
        typed = filled.astype(dtype)
    except (TypeError, ValueError):
        return filled
    is_number = dtype.kind == "f" and typed.abs().max() < LARGEST_WHOLE
    return typed if is_number or python_cells(typed) == filled.tolist() else filled
