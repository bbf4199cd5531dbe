"""The labels of a sitting: the data's own, those of earlier files, and the page's answers."""

from dataclasses import replace

import numpy as np
import pandas as pd

from contextures.choosing.goal import LabelsSoFar
from contextures.data.columns.table import Table
from contextures.data.labels.merging import NamedColumn, plain_cells
from contextures.data.labels.picks import Picks, chance_of
from contextures.labelling.answers import AnswerFile, AnswerLine
from contextures.labelling.classes import ClassList
from contextures.labelling.keys import with_new_keys
from contextures.labelling.known import KnownLabels
from contextures.labelling.label_parts import LabelParts
from contextures.labelling.meaning import Meaning, checked_choice, meaning_of, meaning_of_tags
from contextures.labelling.snapshot import Snapshot
from contextures.runtime.advice import retry
from contextures.runtime.errors import InputError, counted
from contextures.runtime.notices import holding
from contextures.runtime.types import Array
from contextures.workflows.unlabelled import labels_in


class AllLabels:
    """`earlier` holds each row's label as text from all but the answer file, or "".

    `decimal` is the mark with which numbers are typed. Call `update` after any change.
    """

    def __init__(self, answers: AnswerFile, classes: ClassList) -> None:
        self.answers = answers
        self.rows = rows = answers.rows
        column = rows.dataset.named[rows.target]
        own = Table(column.cells.to_frame(rows.target), column.conventions)
        self.earlier = plain_cells(own, rows.target, rows.task, column.hints).to_numpy(object)
        self._earlier_rows = np.flatnonzero(self.earlier != "")
        self._hints = replace(column.hints, gaps_are_empty=True)
        with holding():  # a doubt that the data raises cannot be corrected on the page
            labels_in(column, rows.target, rows.task)
        chances = np.zeros(0) if column.chances is None else column.chances
        self._drawn_earlier = {int(row): float(chances[row]) for row in np.flatnonzero(chances)}
        self._earlier_picks = column.picks.of_rows
        self.parts = LabelParts(answers.data.tags)
        table = rows.data.table()
        own_mark = None if table is None else table.conventions.decimal
        self.decimal = answers.data.decimal or column.conventions.decimal or own_mark or "."
        self.update(classes)

    def update(self, classes: ClassList) -> None:
        self.classes = classes
        self.known = self._known(self.answered())
        self.classes = replace(classes, keys=with_new_keys(classes.keys, self.known))

    def taken(self) -> Array:
        """Return the rows that have a label, were drawn, or have a line among the answers."""
        lines = [*self._drawn_earlier, *self.answers.lines]
        return np.union1d(self._earlier_rows, lines).astype(np.int64)

    def count(self) -> int:
        return len(np.union1d(self._earlier_rows, [line.row for line in self.answered()]))

    def answered(self) -> list[AnswerLine]:
        return [line for line in self.answers.lines.values() if line.label]

    def line_of(self, row: int) -> AnswerLine:
        if row not in self.answers.lines:
            raise InputError("That row has no answer here to correct.")
        return self.answers.lines[row]

    def label_of(self, row: int) -> str:
        line = self.answers.lines.get(row)
        return (line and line.label) or str(self.earlier[row])

    def is_open(self, row: int) -> bool:
        line = self.answers.lines.get(row)
        return not (self.earlier[row] or (line and line.is_done))

    def are_open(self) -> Array:
        are_open = np.ones(len(self.earlier), bool)
        are_open[self._earlier_rows] = False
        are_open[[line.row for line in self.answers.lines.values() if line.is_done]] = False
        return are_open

    def sizes(self) -> dict[str, int]:
        """Count each class. Those with keys come first, and stay even without a label."""
        keyed = [] if self.known.are_numbers else self.classes.keys
        return dict.fromkeys(keyed, 0) | self.known.classes

    def is_fixed(self, name: str) -> bool:
        """Say whether a class has labels in a file that is not the page's to change."""
        fixed = self.parts.all_in(set(self.earlier[self._earlier_rows]))
        return not self.known.spellings_of(name).isdisjoint(fixed)

    def lines_with(self, name: str) -> list[AnswerLine]:
        spellings = self.known.spellings_of(name)
        return [line for line in self.answered() if spellings & set(self.parts.split(line.label))]

    def chosen(self, label: str) -> str:
        """Return a label that the page offered, and that is not to be understood again."""
        names = [label] if self.parts.separator is None else self.parts.split(label)
        return self.parts.join(checked_choice(name, self.known) for name in names)

    def known_without(self, name: str) -> KnownLabels:
        spellings = self.known.spellings_of(name)
        others = [text for text in self.known.texts if text not in spellings]
        unused = [each for each in self.sizes() if each != name and each not in others]
        return replace(self.known, texts=others, n_listed=0).with_listed(unused)

    def way_to_classes(self) -> str:
        return retry("If numbers name classes, start the page anew", task="classification")

    def meaning(self, text: str, row: int | None = None) -> Meaning:
        """Say what the text would save: for a new row, or as a correction of `row`."""
        if self.parts.separator is not None:
            return meaning_of_tags(text, self.known, self.classes.keys, self.parts)
        if row is None:
            return meaning_of(text, self.known, self.classes.keys, self.decimal)
        before = self.line_of(row)
        text = " ".join(text.split())
        if self.known.only_changes_case(before.label, text):
            return self._change_of_case(before, text)
        others = self._known([line for line in self.answered() if line.row != row])
        return meaning_of(text, others, self.classes.keys, self.decimal)

    def respelt_with(self, line: AnswerLine) -> list[AnswerLine]:
        """Return the lines that follow this one's case, so that their class has one spelling."""
        if line.label in self.earlier:  # the data's own labels are not ours to change
            return [line]
        return [each for each in self.answered() if each.label == line.label]

    def _change_of_case(self, line: AnswerLine, text: str) -> Meaning:
        if line.label in self.earlier:
            note = f"Saves “{text}”, as one class with the data's “{line.label}”"
            return Meaning.only(text, note)
        lines = counted(len(self.respelt_with(line)), "answer")
        return Meaning.only(text, f"Saves “{text}” in place of “{line.label}”, in {lines}")

    def _known(self, answers: list[AnswerLine]) -> KnownLabels:
        """Return all labels in the order of their first use, with these among the page's."""
        overruled = [line.row for line in self.answered()]
        earlier = self.earlier[np.setdiff1d(self._earlier_rows, overruled)]
        texts = self.parts.all_in([*earlier, *(line.label for line in answers)])
        task = self.rows.task if self.parts.separator is None else "classification"
        known = KnownLabels(texts, self.rows.target, task, self._hints.real_labels)
        return known.with_listed(list(self.classes.listed))

    def snapshot(self) -> Snapshot:
        """Return what a goal is told."""
        done = [line for line in self.answers.lines.values() if line.is_done]
        drawn = {line.row: chance for line in done if (chance := chance_of(line.pick)) > 0}
        drawn |= self._drawn_earlier
        passed = [*self._drawn_earlier, *(line.row for line in done)]
        closed = np.union1d(self._earlier_rows, passed).astype(np.int64)
        trail = (*self.rows.dataset.trail, *((line.row, line.turn) for line in done if line.turn))
        nothing = LabelsSoFar(None, np.zeros(0, bool), closed, trail=trail)
        texts = pd.Series([self.label_of(row) for row in closed.tolist()], dtype=object)
        column = NamedColumn(texts, hints=self._hints)
        try:
            with holding():
                labels = labels_in(column, self.rows.target, self.rows.task)
        except InputError as error:  # such as one word among numbers, which can be corrected
            return Snapshot(self.rows, column, nothing, str(error))
        if labels is None:
            return Snapshot(self.rows, column, nothing)
        labels = replace(labels, rows=closed[labels.rows])
        uniform = [row for row, chance in drawn.items() if chance == 1]
        is_random = np.isin(labels.rows, uniform)
        n_skipped = len(uniform) - int(is_random.sum())
        picks = Picks.of([*self._earlier_picks.items(), *((line.row, line.pick) for line in done)])
        so_far = LabelsSoFar(labels, is_random, closed, n_skipped, trail, drawn, picks)
        return Snapshot(self.rows, column, so_far)
