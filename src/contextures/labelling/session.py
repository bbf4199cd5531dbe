"""One sitting of labelling: which row comes next, and what each answer does."""

import threading
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from contextures.choosing.pool import Pool, check_some_are_left
from contextures.io.dataset import NamedColumn
from contextures.io.labels import plain_cells
from contextures.io.sheets import INFORMATIVE, RANDOM
from contextures.labelling.adviser import Adviser, Progress
from contextures.labelling.answers import AnswerFile, Line
from contextures.prepare import cells
from contextures.prepare.table import Table
from contextures.runtime.errors import InputError
from contextures.runtime.notices import holding
from contextures.workflows.unlabelled import RowsToLabel, labels_in

_LONGEST_ANSWER = 200


class Conflict(InputError):
    """The request rests on a state that another tab has changed."""


class Session:
    """Every method may be called from any thread, under `lock`.

    `earlier` holds each row's label as text from all but the answer file, or "".
    """

    def __init__(
        self,
        rows: RowsToLabel,
        answers: AnswerFile,
        options: dict[str, Any],
        resources: Callable[[], AbstractContextManager[None]],
    ) -> None:
        """`options` holds `check`, `task`, `scale` and `seed`, as `suggest` takes them."""
        self.rows = rows
        self.answers = answers
        self.check: float = options["check"]
        self.task: str | None = options["task"]
        self.lock = threading.Lock()
        self.problem = ""
        column = rows.dataset.named[rows.target]
        own = Table(column.cells.to_frame(rows.target), column.conventions)
        self.earlier = plain_cells(own, rows.target, "The data").to_numpy(object)
        self.were_random = column.is_random
        self._undoable: list[Line] = []
        self._current: Line | None = None
        taken = np.union1d(np.flatnonzero(self.earlier != ""), list(answers.lines)).astype(np.int64)
        if not answers.lines:  # otherwise there are still answers to correct
            check_some_are_left(rows.data, taken)
        self.pool = Pool.draw(rows.data, taken, options["scale"], options["seed"])
        self.progress = self._progress()
        self.adviser = Adviser(self.pool, self.progress, resources)

    def current(self) -> Line | None:
        """Return the row on offer, which stays the same until it is answered or skipped."""
        if self.answers.refresh():
            self._changed()
        if self._current is None:
            self._current = self._next()
        return self._current

    def answer(self, row: int, label: str | None) -> None:
        """Answer the row on offer, or skip it if the `label` is None."""
        current = self.current()
        if current is None or current.row != row:
            raise Conflict("That row was answered in another tab. This is the next one.")
        if label is None:
            self._put(replace(current, is_skipped=True), current)
        else:
            self._put(replace(current, label=self._checked(label)), current)

    def correct(self, row: int, label: str) -> None:
        self.current()
        before = self.answers.lines.get(row)
        if before is None:
            raise Conflict("That row has no answer here to correct.")
        current = self._current
        self._put(replace(before, label=self._checked(label), is_skipped=False), before)
        self._current = None if current and current.row == row else current

    def undo(self) -> None:
        """Take back the last change. After a restart, that is the file's last answer."""
        self.current()
        if self._undoable:
            before = self._undoable[-1]
        elif done := [line for line in self.answers.lines.values() if _is_done(line)]:
            before = Line(done[-1].row, done[-1].pick)
        else:
            raise Conflict("There is nothing to undo.")
        self.answers.put(before)
        del self._undoable[-1:]
        self._changed()
        if not _is_done(before):
            self._current = before

    def label_counts(self) -> Counter[str]:
        """Count each answer. They are in the order of first use, so that their keys stay put."""
        earlier = np.delete(self.earlier, [line.row for line in self._answered()])
        return Counter([*earlier[earlier != ""], *(line.label for line in self._answered())])

    def has_numbers(self) -> bool:
        """Say whether the answers seem to be numbers, and not classes."""
        labels = self.progress.labels
        if self.task or labels is None:
            return self.task == "regression"
        return labels.classes is None

    def guess(self, line: Line) -> str | None:
        """Return the model's answer, but never for a random row, whose label it would sway."""
        opinion = self.adviser.advice.opinion
        if opinion is None or line.pick == RANDOM or line.row not in self.pool.rows:
            return None
        outputs = opinion.outputs[self.pool.places(np.array(line.row))]
        classes = opinion.labelled.labels.classes
        return f"{outputs[0]:.4g}" if classes is None else str(classes[outputs.argmax()])

    def by_suspicion(self) -> list[Line]:
        """Return the answers and the skipped rows. The most suspect come first."""
        opinion = self.adviser.advice.opinion
        surprise = (
            {} if opinion is None else dict(zip(opinion.judged, opinion.surprise, strict=True))
        )
        done = [line for line in reversed(self.answers.lines.values()) if _is_done(line)]
        return sorted(done, key=lambda line: -surprise.get(line.row, -1))

    def _answered(self) -> list[Line]:
        return [line for line in self.answers.lines.values() if line.label]

    def _put(self, line: Line, before: Line) -> None:
        self.answers.put(line)
        self._undoable.append(before)
        self._changed()

    def _changed(self) -> None:
        self._current = None
        self.progress = self._progress()
        self.adviser.tell(self.progress)

    def _checked(self, label: str) -> str:
        """Return the answer as it is stored. A known class keeps its first spelling."""
        text = cells.distinct_text(pd.Series([label]))[1]
        if not text[0] or len(text[0]) > _LONGEST_ANSWER:
            raise InputError(
                f"An answer needs 1 to {_LONGEST_ANSWER} characters, and must not read as a gap, "
                "as N/A does. To give none, skip the row."
            )
        if self.task == "regression":
            (number,) = cells.parse_numbers(text, None)
            if not np.isfinite(number):
                raise InputError(f"{text[0]!r} is no number.")
            return cells.cell_text(float(number))
        known = {name.casefold(): name for name in self.label_counts()}
        return str(known.get(text[0].casefold(), text[0]))

    def _progress(self) -> Progress:
        texts = self.earlier[self.pool.rows]
        is_random = np.zeros(len(texts), bool)
        if self.were_random is not None:
            is_random = self.were_random[self.pool.rows]
        # A line that was added by hand may lie outside the pool. The final fit still reads it.
        lines = [line for line in self.answers.lines.values() if line.row in self.pool.rows]
        for line in lines:
            if line.label:
                place = self.pool.places(np.array(line.row))
                texts[place], is_random[place] = line.label, line.pick == RANDOM
        closed = np.array([line.row for line in lines if line.is_skipped], np.int64)
        closed = np.union1d(closed, self.pool.rows[texts != ""])
        try:
            with holding():
                labels = labels_in(NamedColumn(pd.Series(texts)), self.rows.target, self.task)
            self.problem = ""
        except InputError as error:  # such as one word among numbers, which can be corrected
            labels, self.problem = None, str(error)
        if labels is None:
            return Progress(None, np.zeros(0, bool), closed)
        return Progress(
            replace(labels, rows=self.pool.rows[labels.rows]), is_random[labels.rows], closed
        )

    def _next(self) -> Line | None:
        """Offer the file's open lines first. Without an informative row at hand, draw one."""
        lines = self.answers.lines.values()
        for line in lines:
            if not _is_done(line) and not self.earlier[line.row]:
                return line
        pool = self.pool
        is_open = ~np.isin(pool.copies, pool.copies[pool.places(self.progress.closed)])
        n_random = sum(line.pick == RANDOM for line in lines)
        if n_random + 1 > self.check * (len(lines) + 1) + 1e-9:
            for row in self.adviser.advice.queue:
                if is_open[pool.places(np.array(row))]:
                    return Line(row, INFORMATIVE)
        drawable = pool.order[is_open[pool.order]]
        return Line(int(pool.rows[drawable[0]]), RANDOM) if len(drawable) else None


def _is_done(line: Line) -> bool:
    return bool(line.label) or line.is_skipped
