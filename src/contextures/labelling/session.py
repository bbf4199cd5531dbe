"""One sitting of labelling: which row comes next, and what each answer does."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from contextures.choosing.blind import BlindChoice
from contextures.choosing.draw import Draw
from contextures.choosing.goal import LabelsSoFar
from contextures.choosing.model_goal import ModelGoal
from contextures.choosing.pool import check_some_are_left
from contextures.data.columns.table import Table
from contextures.data.labels.merging import NamedColumn, plain_cells
from contextures.data.labels.picks import INFORMATIVE, RANDOM
from contextures.labelling.adviser import Adviser
from contextures.labelling.answers import AnswerFile, Line
from contextures.labelling.groundwork import Groundwork
from contextures.labelling.keys import Keys
from contextures.labelling.known import KnownLabels
from contextures.labelling.meaning import Meaning, checked_choice, meaning_of
from contextures.labelling.threads import Threads
from contextures.predictors.settings import Settings
from contextures.runtime.errors import InputError, counted
from contextures.runtime.notices import holding
from contextures.runtime.privacy import private_as
from contextures.workflows.unlabelled import RowsToLabel, labels_in


class Conflict(InputError):
    """The request rests on a state that another tab has changed."""


class Session:
    """Every method may be called from any thread, under `lock`.

    `earlier` holds each row's label as text from all but the answer file, or "". `decimal` is the
    mark with which numbers are typed. Until its `groundwork` has been run, every row is
    drawn at random.
    """

    def __init__(
        self,
        rows: RowsToLabel,
        answers: AnswerFile,
        check: float,
        settings: Settings,
        threads: Threads,
        resources: Callable[[], AbstractContextManager[None]],
    ) -> None:
        """`check` is the share of the rows to draw at random."""
        self.rows = rows
        self.answers = answers
        self.check = check
        self.task = rows.task
        self.lock = threading.Lock()
        self.problem = ""
        column = rows.dataset.named[rows.target]
        own = Table(column.cells.to_frame(rows.target), column.conventions)
        self.earlier = plain_cells(own, rows.target, self.task, column.hints).to_numpy(object)
        self.hints = replace(column.hints, gaps_are_empty=True)
        with holding():  # a doubt that the data raises cannot be corrected on the page
            labels_in(column, rows.target, self.task)
        self.were_random = column.is_random
        table = rows.data.table()
        own_mark = None if table is None else table.conventions.decimal
        self.decimal = answers.data.decimal or column.conventions.decimal or own_mark or "."
        self.known = self._known()
        self.keys = Keys(answers.path, is_resumed=bool(answers.lines))
        self.keys.give_to(self.known)
        self._undoable: list[list[Line]] = []  # for each change, the lines as they were before
        self._current: Line | None = None
        taken = np.union1d(np.flatnonzero(self.earlier != ""), list(answers.lines)).astype(np.int64)
        if not answers.lines:  # otherwise there are still answers to correct
            check_some_are_left(rows.data, taken)
        self.draw = Draw.of(len(rows.data), taken, settings.seed)  # the goal's pool will be these
        self._blind = BlindChoice(rows.data, self.draw, rows.known.contents)
        self.so_far = self._so_far()
        self.adviser = Adviser(self.so_far, threads, resources)
        make_goal = partial(ModelGoal, rows.data, taken, settings)
        self.groundwork = Groundwork(rows, make_goal, self.adviser, threads, resources)

    def current(self) -> Line | None:
        """Return the row on offer, which stays the same until it is answered or skipped."""
        if self.answers.refresh():
            self._changed()
        if self._current is None:
            self._current = self._next()
        return self._current

    def meaning(self, text: str, row: int | None = None) -> Meaning:
        """Say what the text would save: for the row on offer, or as a correction of `row`."""
        if row is None:
            return meaning_of(text, self.known, self.keys.by_class, self.decimal)
        before = self._correctable(row)
        text = " ".join(text.split())
        if self.known.only_changes_case(before.label, text):
            return self._change_of_case(before, text)
        return meaning_of(text, self._known(but=row), self.keys.by_class, self.decimal)

    def answer(self, row: int, text: str, is_chosen: bool = False) -> None:
        """Answer the row on offer with a typed text, or with a choice that the page showed."""
        line = self._on_offer(row)
        label = checked_choice(text, self.known) if is_chosen else self.meaning(text).label()
        self._put([replace(line, label=label)], [line])

    def skip(self, row: int) -> None:
        line = self._on_offer(row)
        self._put([replace(line, is_skipped=True)], [line])

    def correct(self, row: int, text: str) -> None:
        current = self.current()
        line = self._correctable(row)
        label = self.meaning(text, row).label()
        is_respelt = self.known.only_changes_case(line.label, label)
        before = self._respelt_with(line) if is_respelt else [line]
        self._put([replace(each, label=label, is_skipped=False) for each in before], before)
        self._current = None if current and current.row == row else current

    def undo(self) -> None:
        """Take back the last change. After a restart, that is the file's last answer."""
        current = self.current()
        if self._undoable:
            before = self._undoable[-1]
        elif done := [line for line in self.answers.lines.values() if _is_done(line)]:
            before = [Line(done[-1].row, done[-1].pick)]
        else:
            raise Conflict("There is nothing to undo.")
        self.answers.put(*before)
        del self._undoable[-1:]
        self._changed()
        self._current = current if _is_done(before[0]) else before[0]

    def guess(self, line: Line) -> str | None:
        """Return the model's answer, but never for a random row, whose label it would sway."""
        opinion = self.adviser.advice.opinion
        if opinion is None or line.pick == RANDOM or line.row not in self.draw.rows:
            return None
        outputs = opinion.outputs[self.draw.places(np.array(line.row))]
        return opinion.labelled.target.shown(outputs)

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

    def _on_offer(self, row: int) -> Line:
        current = self.current()
        if current is None or current.row != row:
            raise Conflict("That row was answered in another tab. This is the next one.")
        return current

    def _correctable(self, row: int) -> Line:
        if row not in self.answers.lines:
            raise Conflict("That row has no answer here to correct.")
        return self.answers.lines[row]

    def _respelt_with(self, line: Line) -> list[Line]:
        """Return the lines that follow this one's case, so that their class has one spelling."""
        if line.label in self.earlier:  # the data's own labels are not ours to change
            return [line]
        return [each for each in self._answered() if each.label == line.label]

    def _change_of_case(self, line: Line, text: str) -> Meaning:
        if line.label in self.earlier:
            return Meaning.only(
                text, f"Saves “{text}”, as one class with the data's “{line.label}”"
            )
        lines = counted(len(self._respelt_with(line)), "answer")
        return Meaning.only(text, f"Saves “{text}” in place of “{line.label}”, in {lines}")

    def _put(self, lines: list[Line], before: list[Line]) -> None:
        self.answers.put(*lines)
        self._undoable.append(before)
        self._changed()

    def _changed(self) -> None:
        self._current = None
        self.known = self._known()
        self.keys.give_to(self.known)
        with private_as(self.answers):
            self.keys.save()
        self.so_far = self._so_far()
        self.adviser.tell(self.so_far)

    def _known(self, but: int | None = None) -> KnownLabels:
        """Return all labels in the order of their first use, `but` for one row's answer."""
        answered = self._answered()
        earlier = np.delete(self.earlier, [line.row for line in answered])
        answers = [line.label for line in answered if line.row != but]
        return KnownLabels(
            [*earlier[earlier != ""], *answers], self.rows.target, self.task, self.hints.real_labels
        )

    def _so_far(self) -> LabelsSoFar:
        texts = self.earlier[self.draw.rows]
        is_random = np.zeros(len(texts), bool)
        if self.were_random is not None:
            is_random = self.were_random[self.draw.rows]
        # A line that was added by hand may lie outside the pool. The final fit still reads it.
        lines = [line for line in self.answers.lines.values() if line.row in self.draw.rows]
        for line in lines:
            place = self.draw.places(np.array(line.row))
            if line.label:
                texts[place], is_random[place] = line.label, line.pick == RANDOM
            elif line.is_skipped and line.pick == RANDOM:
                is_random[place] = True
        closed = np.array([line.row for line in lines if line.is_skipped], np.int64)
        closed = np.union1d(closed, self.draw.rows[texts != ""])
        try:
            with holding():
                column = NamedColumn(pd.Series(texts), hints=self.hints)
                labels = labels_in(column, self.rows.target, self.task)
            self.problem = ""
        except InputError as error:  # such as one word among numbers, which can be corrected
            labels, self.problem = None, str(error)
        if labels is None:
            return LabelsSoFar(None, np.zeros(0, bool), closed)
        n_skipped = int((is_random & (texts == "")).sum())
        of_all_rows = replace(labels, rows=self.draw.rows[labels.rows])
        return LabelsSoFar(of_all_rows, is_random[labels.rows], closed, n_skipped)

    def _next(self) -> Line | None:
        """Offer the file's open lines first. Without an informative row at hand, draw one."""
        lines = self.answers.lines.values()
        for line in lines:
            if not _is_done(line) and not self.earlier[line.row]:
                return line
        if self.adviser.goal is None:
            row = next(self._blind.open_rows(self.so_far.closed), None)
            return None if row is None else Line(row, RANDOM)
        pool = self.adviser.goal.pool
        is_open = ~np.isin(pool.copies, pool.copies[pool.places(self.so_far.closed)])
        n_random = sum(line.pick == RANDOM for line in lines)
        if n_random + 1 > self.check * (len(lines) + 1) + 1e-9:
            for row in self.adviser.advice.queue:
                if is_open[pool.places(np.array(row))]:
                    return Line(row, INFORMATIVE)
        drawable = pool.order[is_open[pool.order]]
        return Line(int(pool.rows[drawable[0]]), RANDOM) if len(drawable) else None


def _is_done(line: Line) -> bool:
    return bool(line.label) or line.is_skipped
