"""A filled file's target: the given labels as they were, and the model's spelt like them."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from functools import cached_property
from numbers import Number
from typing import Any

import numpy as np

from contextures.data.own_rows.amounts import AmountSpelling, plain_number
from contextures.data.own_rows.cells import plain_numbers, written
from contextures.data.own_rows.rows import Layout
from contextures.runtime.types import Array
from contextures.targets import Target

_AMOUNT = re.compile(r"[^0-9]*[0-9][0-9.,'’ ]*[^0-9]*")
_OTHER_MARK = str.maketrans(",.", ".,")


@dataclass(frozen=True)
class GivenLabels:
    """The labels at some `places`, as they were read (`values`) and as they are written (`cells`).

    `are_own` marks those of the data's own column. `decimals` holds the mark of each other's file.
    """

    places: Array
    values: Array
    cells: list[Any]
    are_own: Array
    decimals: list[str | None]


@dataclass(frozen=True)
class FilledColumn:
    """With `holds_text`, the column can hold nothing else. Else its cells may have any type."""

    given: GivenLabels
    target: Target
    layout: Layout
    holds_text: bool
    unit: str | None = None

    def cells(self, own: list[Any], places: Array, answers: Array, start: int = 0) -> list[Any]:
        """Return the `own` cells with all the labels, and the model's `answers` at `places`.

        The first of the cells is at the place `start`.
        """
        cells = list(own)
        for at in within(self.given.places, start, len(own)):
            cells[self.given.places[at] - start] = self._labels[at]
        for place, answer in zip(places, answers.tolist(), strict=True):
            cells[place - start] = self._spelt(answer)
        return cells

    def labels_and(self, answers: Array) -> list[Any]:
        """Return all the labels and some `answers`, as they go into this column."""
        return [*self._labels, *map(self._spelt, answers.tolist())]

    @cached_property
    def amounts(self) -> AmountSpelling | None:
        if self.target.decimals is None:
            return None
        texts = [_digits(cell) for cell in self._labels]
        decimal = self.layout.decimal if self._is_text else "."
        values = self.given.values.astype(float)
        return AmountSpelling.of(texts, values, decimal, self.target.decimals, self.unit)

    def _spelt(self, answer: Any) -> Any:
        if self.amounts:
            if self._is_text:
                return self.amounts.text(answer)
            return _of_type(self.amounts.number(answer), self._labels[0])
        return self._usual_cells.get(answer, answer)

    @cached_property
    def _is_text(self) -> bool:
        """Whether the labels are text. Where the data has some, those of other files follow."""
        cells = self._own_cells or self.given.cells
        texts = [cell for cell in cells if isinstance(cell, str)]
        if self.holds_text or self._own_cells:
            return self.holds_text or 2 * len(texts) > len(cells)
        marks = set(self.given.decimals)
        return bool(texts) and plain_numbers(texts, "," if "," in marks else ".") is None

    @cached_property
    def _own_cells(self) -> list[Any]:
        return [self.given.cells[at] for at in np.flatnonzero(self.given.are_own)]

    @cached_property
    def _labels(self) -> list[Any]:
        """Each given label, as it goes into this column."""
        given = self.given
        values = given.values.tolist()
        typed = {
            values[at]: given.cells[at]
            for at in np.flatnonzero(given.are_own)
            if not isinstance(given.cells[at], str)
        }
        labels = list(given.cells)
        for at in np.flatnonzero(~given.are_own):
            if self._is_text:
                labels[at] = self._with_own_mark(written(labels[at]), given.decimals[at])
            elif values[at] in typed:
                labels[at] = typed[values[at]]
            elif isinstance(labels[at], str) and isinstance(values[at], Number):
                labels[at] = _of_type(plain_number(values[at]), next(iter(typed.values()), None))
        return labels

    def _with_own_mark(self, text: str, decimal: str | None) -> str:
        """Another file's 1.250 would be read as 1250 in a file with decimal commas."""
        differs = self.layout.decimal and self.layout.decimal != (decimal or ".")
        is_amount = self.target.decimals is not None and _AMOUNT.fullmatch(text)
        return text.translate(_OTHER_MARK) if differs and is_amount else text

    @cached_property
    def _usual_cells(self) -> dict[Any, Any]:
        """Each class's commonest spelling, without any stray spaces."""
        cells = (cell.strip() if isinstance(cell, str) else cell for cell in self._labels)
        pairs = zip(self.given.values.tolist(), cells, strict=True)
        counts = Counter(pair for pair in pairs if not isinstance(pair[1], list | dict))
        return {value: cell for (value, cell), _ in reversed(counts.most_common())}


def within(places: Array, start: int, length: int) -> Array:
    """Return the numbers of those `places` that lie in a stretch of the rows."""
    return np.flatnonzero((places >= start) & (places < start + length))


def _of_type(number: float, label: Any) -> Any:
    """Return an amount in the type of a given `label`."""
    if isinstance(label, timedelta):
        return timedelta(seconds=number)
    return Decimal(str(number)) if isinstance(label, Decimal) else number


def _digits(cell: Any) -> str:
    """Write a number without an exponent, so that its decimals can be counted."""
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    return np.format_float_positional(cell, trim="-") if isinstance(cell, float) else written(cell)
