"""What a fitted model keeps in order to use new rows' guesses, and how a user hands those over."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from contextures.core.labels import check_one_each, label_array
from contextures.data.columns.base import PLAIN
from contextures.data.columns.table import find_column, require_column
from contextures.data.forms import as_table
from contextures.data.in_memory import named_columns, take_column
from contextures.data.labels.guesses import Guesses, check_some_are_given, name_of, read_guesses
from contextures.data.labels.merging import NamedColumn
from contextures.predictors.guidance import Corrections
from contextures.runtime.errors import InputError, argument
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array
from contextures.store.registry import saved_as
from contextures.targets import Target
from contextures.targets.corrections import Correction
from contextures.targets.records import why_nothing_is_sure


@saved_as("Guessing")
@dataclass(frozen=True, eq=False)
class Guessing:
    """The `correction` by a row's own guess, which new rows have in the `column`, if that is named.

    A test adds the records of its rows that had a guess, and of those whose guess was empty, where
    those were enough. The model's own record is of all its rows, with their guesses left out.
    """

    column: str | None
    correction: Correction | None
    of_guessed: Any = None
    of_empty: Any = None

    @classmethod
    def of(cls, corrections: Corrections | None) -> "Guessing | None":
        if corrections is None:
            return None
        return cls(corrections.guidance.guesses.name, corrections.by_guess)

    def read(self, X: Any, given: Any, target: Target) -> Guesses | None:
        """Return the guesses that are `given`, or else those in the rows' own column, if any."""
        if self.column and (given is None or (isinstance(given, str) and given == self.column)):
            table = as_table(X)
            is_there = table is not None and find_column(table.frame, self.column) is not None
            given = self.column if is_there else None
        if given is None:
            notify(
                Code.NO_GUESSES,
                "These rows come without guesses, so expect the report's score for such rows. If "
                f"a table has them under another name, pass {argument('guess')}.",
                self.column,
            )
            return None
        _, column = take_guesses(X, given)
        return read_guesses(column, target)

    def least_confidences(self, accuracy: float, guesses: Guesses, record: Any) -> Array:
        """Return each row's confidence from which that `accuracy` is promised, which may be ∞.

        A guess may be empty because the row is hard, or because nobody asked. So such a row must
        pass both the record of its like, and the model's own `record` of all rows.
        """
        least = np.zeros(len(guesses.values))
        for each, rows, kind in (
            (self.of_guessed, guesses.is_given, "with a guess"),
            (self.of_empty or record, ~guesses.is_given, "with an empty guess"),
            (record, ~guesses.is_given, "with an empty guess"),
        ):
            found = each.least_confidence(accuracy)
            if found is None and np.isfinite(least[rows]).any():
                why = why_nothing_is_sure(each, accuracy)
                notify(Code.TOO_FEW_LABELS, f"Rows {kind} have a promise of their own. {why}")
            least[rows] = np.maximum(least[rows], np.inf if found is None else found)
        return least

    def half_widths(
        self, predictions: Array, coverage: float, guesses: Guesses, of_any: Array
    ) -> Array:
        """Return each row's. That of an empty guess is at least that `of_any` row without one."""

        def by(record: Any) -> Array:
            if record.allows(coverage):
                return record.half_widths(predictions, coverage)
            return np.maximum(record.misses[-1] * record.usual_miss(predictions), of_any)

        of_empty = np.maximum(by(self.of_empty), of_any) if self.of_empty else of_any
        return np.where(guesses.is_given, by(self.of_guessed), of_empty)


def take_guesses(X: Any, given: Any) -> tuple[Any, NamedColumn]:
    """Return the rows without their guesses, and those. They are `given` as values or by name."""
    columns = named_columns(X)
    if isinstance(given, str):
        if columns is None:
            raise InputError(f"{given!r} names a column, but the data is no table.")
        rest, cells = take_column(X, require_column(columns, given, "The data"))
        return rest, NamedColumn(cells, getattr(rest, "conventions", PLAIN))
    values = label_array(given)
    if values.ndim != 1:
        raise InputError(f"guess must name a column, or have one value a row, not {values.shape}.")
    column = NamedColumn(pd.Series(values, name=getattr(given, "name", None) or None))
    name = name_of(column)
    if columns is not None and name and (label := find_column(columns, name)) is not None:
        X, _ = take_column(X, label)
    return X, column


def take_training_guesses(
    X: Any, given: Any, X_unlabelled: Any = None
) -> tuple[Any, NamedColumn | None]:
    """Do as `take_guesses`, if any are `given`. A column of `X_unlabelled` adds that one's."""
    if given is None:
        return X, None
    X, column = take_guesses(X, given)
    more, name = as_table(X_unlabelled), name_of(column)
    n_rows = n_rows_of(X)
    if X_unlabelled is None or len(column.cells) != n_rows + n_rows_of(X_unlabelled):
        check_one_each("guess", column.cells, n_rows)
    if X_unlabelled is not None and len(column.cells) == n_rows:
        later = pd.Series(np.full(n_rows_of(X_unlabelled), None))
        if more is not None and name and (label := find_column(more.frame, name)) is not None:
            later = more.frame[label]
        cells = np.concatenate([each.to_numpy(object) for each in (column.cells, later)])
        column = NamedColumn(pd.Series(cells, name=name), column.conventions)
    check_some_are_given(column)
    return X, column


def n_rows_of(X: Any) -> int:
    table = as_table(X)
    if table is not None:
        return len(table)
    return X.shape[0] if isinstance(getattr(X, "shape", [None])[0], int) else len(X)
