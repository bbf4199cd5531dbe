"""One sitting of labelling: the row on offer, and saving and undoing each edit."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import partial

from contextures.choosing.aims import Aim
from contextures.choosing.blind import BlindChoice
from contextures.choosing.draw import Draw
from contextures.choosing.pool import check_some_are_left
from contextures.data.labels.picks import INFORMATIVE, SEARCHED
from contextures.labelling.adviser import Adviser
from contextures.labelling.all_labels import AllLabels
from contextures.labelling.answers import AnswerFile, AnswerLine
from contextures.labelling.classes import ClassFile, ClassList
from contextures.labelling.edits import Conflict, Edit
from contextures.labelling.groundwork import Groundwork
from contextures.labelling.grouping import Grouping
from contextures.labelling.threads import Threads
from contextures.predictors.settings import Settings
from contextures.runtime.notices import holding
from contextures.runtime.privacy import private_as


class Session:
    """Every method may be called from any thread, under `lock`.

    `note` says what the last edit did. Until the `groundwork` has been run, every row is drawn at
    random.
    """

    def __init__(
        self,
        answers: AnswerFile,
        class_file: ClassFile,
        aim: Aim,
        settings: Settings,
        threads: Threads,
        resources: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self.rows = rows = answers.rows
        self.answers = answers
        self.aim = aim
        self.lock = threading.Lock()
        self.note = ""
        self._class_file = class_file
        self.labels = AllLabels(answers, class_file.read(has_answers=bool(answers.lines)))
        for name in aim.first_classes(list(self.labels.sizes()), answers.data.tags is not None):
            self.labels.update(self.labels.classes.describing(name, ""))
        self._undoable: list[Edit] = []  # each puts back what an edit changed, under its note
        self._current: AnswerLine | None = None
        taken = self.labels.taken()
        if not answers.lines:  # otherwise there are still answers to correct
            check_some_are_left(rows.data, taken)
        draw = Draw.of(len(rows.data), taken, settings.seed)  # the goal's pool will be these
        self._blind = BlindChoice(rows.data, draw, rows.known.contents)
        snapshot = self.labels.snapshot()
        self.so_far, self.problem = snapshot.so_far, snapshot.problem
        aim.check_start(self.so_far, settings)
        make_goal = partial(aim.goal, rows.data, settings=settings)
        self.adviser = Adviser(snapshot, make_goal, threads, resources)
        grouping = Grouping(rows, answers.data.text, settings)
        self.groundwork = Groundwork(rows, taken, self.adviser, grouping, threads, resources)

    def current(self) -> AnswerLine | None:
        """Return the row on offer, which stays the same until it is answered or skipped."""
        if self.answers.refresh():
            self._changed(self.labels.classes)
        if self._current is None or not self.labels.is_open(self._current.row):
            self._current = self._next()
        return self._current

    def answer(self, row: int, text: str, is_chosen: bool = False) -> None:
        """Answer the row on offer with a typed text, or with a choice that the page showed."""
        line = self._on_offer(row)
        labels = self.labels
        label = labels.chosen(text) if is_chosen else labels.meaning(text).label()
        self._save(
            Edit(
                f"Saved {labels.parts.in_words(label)} for {self.rows.name_of(row)}",
                [replace(line, label=label)],
            )
        )

    def skip(self, row: int) -> None:
        line = self._on_offer(row)
        self._save(Edit(f"Skipped {self.rows.name_of(row)}", [replace(line, is_skipped=True)]))

    def edit(self, make_edit: Callable[..., Edit], *arguments: object) -> None:
        """Save what a function of `edits.py` makes of the labels as they are now."""
        self.current()
        self._save(make_edit(self.labels, *arguments))

    def undo(self) -> None:
        """Take back the last edit. After a restart, that is the file's last answer."""
        self.current()
        undoing = self._undoable[-1] if self._undoable else self._undoing_last_line()
        self._put(undoing)
        del self._undoable[-1:]
        self.note = f"Took back: {undoing.note}"
        reopened = [line for line in undoing.lines if self._is_waiting(line)]
        self._current = reopened[0] if reopened else self._current

    def guess(self, line: AnswerLine) -> str | None:
        """Return the model's answer, but never for a random row, whose label it would sway."""
        advice = self.adviser.advice
        opinion = advice and advice.batch.opinion
        if not (advice and opinion) or line.pick != INFORMATIVE:
            return None
        outputs = opinion.outputs[advice.goal.pool.rows == line.row]
        target = opinion.labelled.target
        answering = target.answering_for(target.default_metric, opinion.outputs)
        return answering.shown(outputs[0]) if len(outputs) else None

    def by_suspicion(self) -> list[AnswerLine]:
        """Return the answers and the skipped rows. The most suspect come first."""
        advice = self.adviser.advice
        opinion = advice and advice.batch.opinion
        surprise = dict(zip(opinion.judged, opinion.surprise, strict=True)) if opinion else {}
        done = [line for line in reversed(self.answers.lines.values()) if line.is_done]
        return sorted(done, key=lambda line: -surprise.get(line.row, -1))

    def _on_offer(self, row: int) -> AnswerLine:
        current = self.current()
        if current is None or current.row != row:
            raise Conflict(
                "That row was answered in another tab, or the command was started again. "
                "This is the next one."
            )
        return current

    def _undoing_last_line(self) -> Edit:
        done = [line for line in self.answers.lines.values() if line.is_done]
        if not done:
            raise Conflict("There is nothing to undo.")
        return Edit(f"the answer for {self.rows.name_of(done[-1].row)}", [done[-1].emptied()])

    def _save(self, edit: Edit) -> None:
        lines = self.answers.lines
        before = [_as_it_was(line, lines.get(line.row)) for line in edit.lines]
        undoing = Edit(edit.note, before, edit.new_classes and self.labels.classes)
        self._put(edit)
        self._undoable.append(undoing)
        self.note = edit.note

    def _put(self, edit: Edit) -> None:
        if edit.lines:
            self.answers.put(*edit.lines)
        elif edit.new_classes:  # they are all that the edit saves, so a failure must be told
            with private_as(self.answers):
                self._class_file.write(edit.new_classes)
        self._changed(edit.new_classes or self.labels.classes)

    def _changed(self, classes: ClassList) -> None:
        self.labels.update(classes)
        # The answers are on disk by now, so a failure here only waits for the next one.
        with private_as(self.answers), suppress(OSError):
            self._class_file.write(self.labels.classes)
        snapshot = self.labels.snapshot()
        self.so_far, self.problem = snapshot.so_far, snapshot.problem
        self.adviser.tell(snapshot)

    def _is_waiting(self, line: AnswerLine) -> bool:
        """Say whether a line was offered and lacks an answer. A searched row was never offered."""
        return line.pick != SEARCHED and self.labels.is_open(line.row)

    def _next(self) -> AnswerLine | None:
        """Offer the file's open lines first."""
        lines = [line for line in self.answers.lines.values() if line.pick != SEARCHED]
        for line in lines:
            if self._is_waiting(line):
                return line
        advice = self.adviser.advice
        if advice is None:
            row = next(self._blind.open_rows(self.so_far.closed), None)
            return None if row is None else AnswerLine(row, self.aim.blind_pick)
        with holding():
            offer = advice.goal.offer(self.so_far, advice.batch, [line.pick for line in lines])
        return None if offer is None else AnswerLine(offer.row, offer.pick, turn=offer.turn)


def _as_it_was(line: AnswerLine, stored: AnswerLine | None) -> AnswerLine:
    """A row that is only now offered, after an undone search, goes back to being on offer."""
    is_new = stored is None or (stored.pick == SEARCHED and not stored.is_done)
    return line.emptied() if is_new or stored is None else stored
