"""Adding the filled columns to the rows of a file, whole or a part at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow

from contextures.data.labels.filled import CONFIDENCE_COLUMN, SOURCE_COLUMN
from contextures.data.own_rows.answers import Answers
from contextures.data.own_rows.cells import arrow_column, python_cells, written
from contextures.data.own_rows.filling import Filling
from contextures.data.own_rows.rows import OwnRows, free_name
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array

_ROWS_A_PART = 50_000  # their cells are held as objects


@dataclass(frozen=True)
class FilledFile:
    """The `own` rows' `target` is of this Arrow `kind`. Any `ids` to add are indexed by place."""

    own: OwnRows
    filling: Filling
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
