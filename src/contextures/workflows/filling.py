"""Giving the user's own rows back with the target filled in, and saying how right they are."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from contextures.core.labels import are_unlabelled
from contextures.data.cells.cells import LARGEST_WHOLE
from contextures.data.columns.table import find_column
from contextures.data.files.data_file import DataPath, as_data_file
from contextures.data.labels.filled import CONFIDENCE_COLUMN
from contextures.data.own_rows.answers import Answers
from contextures.data.own_rows.cells import arrow_type, is_text_type, python_cells
from contextures.data.own_rows.filled_column import GivenLabels
from contextures.data.own_rows.filled_file import FilledFile
from contextures.data.own_rows.filling import Filling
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
from contextures.workflows.answering import answers_in_file, answers_in_memory
from contextures.workflows.fit_inputs import INPUTS, TESTS, FileInput, MemoryInput, version_of
from contextures.workflows.results import FitResult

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
        never replaced. With a scheduler, it may be a new folder.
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
    listed = own.places_of(source.ids) if own.are_paths else own.places_at(source.positions)
    name = own.find(source.target)
    column = None if name is None else own.cells_at(name, listed)
    given = _labels_of_file(source, listed, None if column is None else python_cells(column))
    spool = answers_in_file(result.model, data, _guesses_apart(source, own), source.held)

    def answers() -> Iterator[Answers]:
        return (replace(each, places=own.places_at(each.places)) for each in spool)

    kind = None if column is None else arrow_type(column)
    holds_text = own.layout.is_text or (kind is not None and is_text_type(kind))
    target, unit = result.model.fitted_.target, result.exact["unit"]
    filling = Filling.of(target, unit, given, answers(), own.layout, holds_text)
    _add_score(result, filling, answers(), int(own.is_data.sum()))
    ids = {}
    if data.id and own.id_column is None and source.ids is not None:  # a file of labels has them
        ids = {data.id: source.ids.set_axis(listed)}
    filled = FilledFile(own, filling, name or source.target, kind, ids)
    return filled.in_parts(answers) if data.scheduler else filled.whole(Answers.joined(answers()))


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
    target, unit = result.model.fitted_.target, result.exact["unit"]
    filling = Filling.of(target, unit, given, [answers], Layout(), holds_text=False)
    _add_score(result, filling, [answers], n_rows)

    name = result.exact["target"]
    name = (
        free_name(_UNNAMED_TARGET, list(frame))
        if name is None
        else find_column(frame, name) or name
    )
    filled = pd.Series(filling.target_cells(cells, 0, answers), frame.index, object)
    frame[name] = _like(filled, source.cells.dtype)
    for key, marks in filling.marks(list(frame), 0, n_rows, answers).items():
        frame[key] = pd.Series(
            marks, frame.index, float if key.startswith(CONFIDENCE_COLUMN) else None
        )
    return frame


def _add_score(
    result: FitResult, filling: Filling, answers: Iterable[Answers], n_rows: int
) -> None:
    """Give the summary its `filled`. That has a score only if a test bears one out."""
    n_given = len(filling.column.given.places)
    n_predicted = sum(len(filling.needed(each).places) for each in answers)
    test = result.exact["evaluation"]
    name = metric_of_file(filling.column.target, test and test["metric"])
    score: dict[str, Any] = dict.fromkeys(["value", "low", "high"])
    if not n_predicted:
        score = asdict(perfect_score(METRICS[name]))
    elif test and not result.exact["withheld"]:
        step = filling.column.amounts.step if filling.column.amounts else None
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
    """`places` holds that of each row that was read, and `own` any cell of the data's own."""
    column = source.column
    with holding():
        values, _ = column.as_target(source.target, source.task)
    rows = np.flatnonzero(~are_unlabelled(values))
    cells = python_cells(column.cells.iloc[rows]) if own is None else [own[at] for at in rows]
    are_own = np.full(len(rows), own is not None)
    decimals = [column.conventions.decimal] * len(rows)
    if column.of_files is not None:
        lines = column.of_files[column.of_files["row"].isin(rows)]
        for at, cell, decimal in zip(
            np.searchsorted(rows, lines["row"]), lines["cell"], lines["decimal"], strict=True
        ):
            cells[at], are_own[at], decimals[at] = cell, False, decimal
    return GivenLabels(places[rows], values[rows], cells, are_own, decimals)


def _like(filled: pd.Series, dtype: Any) -> pd.Series:
    """Give the cells their old type, unless that would change one."""
    try:
        typed = filled.astype(dtype)
    except (TypeError, ValueError):
        return filled
    is_number = dtype.kind == "f" and typed.abs().max() < LARGEST_WHOLE
    return typed if is_number or python_cells(typed) == filled.tolist() else filled
