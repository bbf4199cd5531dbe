"""Giving the user's own rows back with the target filled in, and saying how right they are."""

from collections.abc import Callable, Iterable, Iterator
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
from contextures.data.own_rows.filled_column import FilledColumn, GivenLabels, within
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
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array
from contextures.targets.metrics import METRICS
from contextures.workflows.answering import Answers, answers_in_file, answers_in_memory
from contextures.workflows.fit_inputs import INPUTS, TESTS, FileInput, MemoryInput, version_of
from contextures.workflows.results import FitResult

_CONFIDENCE_DECIMALS = 3
_UNNAMED_TARGET = "target"
_ROWS_A_PART = 50_000  # their cells are held as objects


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

    kind = None if column is None else _arrow_type(column)
    holds_text = own.layout.is_text or (kind is not None and _is_text_type(kind))
    filling = _Filling.of(result, given, answers(), own.layout, holds_text)
    filling.record(result, answers(), int(own.is_data.sum()))
    ids = {}
    if data.id and own.id_column is None and source.ids is not None:  # a file of labels has them
        ids = {data.id: source.ids.set_axis(listed)}
    filled = _FilledFile(own, filling, name or source.target, kind, ids)
    return filled.in_parts(answers) if data.scheduler else filled.whole(Answers.joined(answers()))


@dataclass(frozen=True)
class _FilledFile:
    """The `own` rows' `target` is of this Arrow `kind`. Any `ids` to add are indexed by place."""

    own: OwnRows
    filling: "_Filling"
    target: str
    kind: Any
    ids: dict[str, pd.Series]

    def whole(self, answers: Answers) -> OwnRows:
        own = self.own
        cells = python_cells(own.column(self.target)) if self._is_own else [None] * len(own)
        columns = self._columns(cells, 0, answers).items()
        kinds = {self.target: self.kind}
        return own.with_columns({key: _series(each, own, kinds.get(key)) for key, each in columns})

    def in_parts(self, answers: Callable[[], Iterator[Answers]]) -> OwnRows:
        """Fill in a part at a time, as it is written. The parts must agree on their types."""
        extremes = np.concatenate([_extremes(each.predictions) for each in answers()])
        kinds = dict.fromkeys(self.ids, pyarrow.string())
        kinds[self.target] = arrow_column(self.filling.column.labels_and(extremes), self.kind).type
        kinds[free_name(SOURCE_COLUMN, self._names)] = pyarrow.string()
        kinds[free_name(CONFIDENCE_COLUMN, self._names)] = pyarrow.float64()

        def parts() -> Iterator[pd.DataFrame]:
            for part, of_part in _with_their_answers(self.own, answers()):
                cells = python_cells(part[self.target]) if self._is_own else [None] * len(part)
                for key, each in self._columns(cells, part.index[0], of_part).items():
                    typed = arrow_column(each, kinds[key]).cast(kinds[key])
                    part[key] = pd.arrays.ArrowExtensionArray(typed)
                yield part

        return replace(self.own, names=list(dict.fromkeys([*self.own.names, *kinds])), parts=parts)

    @property
    def _is_own(self) -> bool:
        return self.target in self.own.names

    @property
    def _names(self) -> list[str]:
        return [*self.own.names, self.target]

    def _columns(self, cells: list[Any], start: int, answers: Answers) -> dict[str, list[Any]]:
        """Return the new columns of the rows from `start` on, whose target has these `cells`."""
        places = range(start, start + len(cells))
        columns = {name: python_cells(each.reindex(places)) for name, each in self.ids.items()}
        columns[self.target] = self.filling.target_cells(cells, start, answers)
        return columns | self.filling.marks(self._names, start, len(cells), answers)


def _extremes(predictions: Array) -> Array:
    """Whatever type holds the labels and these, holds all the predictions."""
    if predictions.dtype.kind != "f":
        return predictions[:0]
    return np.array([predictions.min(), predictions.max()])


def _with_their_answers(
    own: OwnRows, answers: Iterator[Answers]
) -> Iterator[tuple[pd.DataFrame, Answers]]:
    """Yield the rows in parts of a bounded size. The `answers` come in order, in other parts."""
    waiting = next(answers)
    for read in filter(len, own.parts()):
        for at in blocks(len(read), _ROWS_A_PART):
            part = read.iloc[at].copy()
            last = part.index[-1]
            while not (waiting.places >= last).any() and (more := next(answers, None)):
                waiting = Answers.joined([waiting, more])
            yield part, waiting.only(waiting.places <= last)
            waiting = waiting.only(waiting.places > last)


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
    filling = _Filling.of(result, given, [answers], Layout(), holds_text=False)
    filling.record(result, [answers], n_rows)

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


@dataclass(frozen=True)
class _Filling:
    """The given labels in their `column`, and which of the model's answers go beside them.

    A blank row gets an answer only if the labels show what such rows are: if it `knows_blanks`.
    """

    column: FilledColumn
    knows_blanks: bool

    @classmethod
    def of(
        cls,
        result: FitResult,
        given: GivenLabels,
        answers: Iterable[Answers],
        layout: Layout,
        holds_text: bool,
    ) -> "_Filling":
        blanks = (each.places[each.are_blank] for each in answers)
        knows_blanks = any(np.isin(places, given.places).any() for places in blanks)
        target = result.model.fitted_.target
        kind = FilledTags if target.takes_several else FilledColumn
        return cls(kind(given, target, layout, holds_text, result.exact["unit"]), knows_blanks)

    def target_cells(self, own: list[Any], start: int, every: Answers) -> list[Any]:
        answers = self._needed(every)
        return self.column.cells(own, answers.places, answers.predictions, start)

    def marks(
        self, taken: list[Any], start: int, n_places: int, every: Answers
    ) -> dict[str, list[Any]]:
        """Return the columns that say where each cell is from, and how sure the model is of it."""
        answers, given = self._needed(every), self.column.given.places
        sources, confidences = np.full((2, n_places), None)
        sources[given[within(given, start, n_places)] - start] = GIVEN
        sources[answers.places - start] = PREDICTED
        if not self.column.amounts:  # an amount is hardly ever exactly right
            confidences[answers.places - start] = answers.confidences.round(_CONFIDENCE_DECIMALS)
        return {
            free_name(SOURCE_COLUMN, taken): sources.tolist(),
            free_name(CONFIDENCE_COLUMN, taken): confidences.tolist(),
        }

    def _needed(self, answers: Answers) -> Answers:
        is_given = np.isin(answers.places, self.column.given.places)
        return answers.only(~is_given & (~answers.are_blank | self.knows_blanks))

    def record(self, result: FitResult, answers: Iterable[Answers], n_rows: int) -> None:
        """Give the summary its `filled`. That has a score only if a test bears one out."""
        n_given = len(self.column.given.places)
        n_predicted = sum(len(self._needed(each).places) for each in answers)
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
