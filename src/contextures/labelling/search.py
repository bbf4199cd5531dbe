"""Lists of rows for the page: those that a search finds, those of a group, and earlier answers."""

from dataclasses import dataclass

import numpy as np

from contextures.data.labels.picks import chance_of
from contextures.labelling.group_lists import rows_of_group
from contextures.labelling.session import Session
from contextures.labelling.word_search import WordSearch
from contextures.runtime.errors import InputError, counted
from contextures.runtime.types import Array

_MOST_FOUND = 2000  # nobody reads further
_ANSWER_THE_DRAWN = "That row was drawn at random, so answer it under Label."


@dataclass(frozen=True)
class RowList:
    """The page keeps the `rows` and asks for their cards, so no later change shifts the list."""

    rows: list[int]
    note: str


class ListMaker:
    """Its methods take the session's lock themselves, since a search must hold up no answer."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._words = WordSearch(session.rows)

    def by_words(self, query: str, only_open: bool) -> RowList:
        return self._listed(self._words.find(_checked(query)), only_open, "Found {}")

    def in_group(self, level: int, group: int, only_open: bool) -> RowList:
        rows = rows_of_group(self.session, level, group)
        return self._listed(rows, only_open, "{}, the most typical first")

    def by_meaning(self, query: str, only_open: bool) -> RowList:
        with self.session.groundwork.searching() as likeness:
            rows = likeness.like_text(_checked(query), self._among(only_open), _MOST_FOUND)
        return RowList(rows.tolist(), self._with_reach("The closest in meaning come first"))

    def like(self, row: int, only_open: bool) -> RowList:
        """A drawn row on offer is not listed beside its like.

        It would be labelled with them, and the draws would then lack the classes that the user
        likes to search for.
        """
        among = self._among(only_open)
        with self.session.lock:
            offered = self.session.current()
        is_drawn = offered is not None and offered.row == row and chance_of(offered.pick) > 0
        among[row] &= not is_drawn
        with self.session.groundwork.searching() as likeness:
            rows = likeness.like_row(row, among, _MOST_FOUND)
        note = self._with_reach(f"Those most like {self.session.rows.name_of(row)} come first")
        return RowList(rows.tolist(), f"{note} {_ANSWER_THE_DRAWN}" if is_drawn else note)

    def answers(self, query: str, label: str | None) -> RowList:
        """List the page's answers with those words and that label, where "" is a skip."""
        with self.session.lock:
            advice = self.session.adviser.advice
            is_judged = advice is not None and advice.batch.opinion is not None
            lines = self.session.by_suspicion()
            if label is not None:
                of_class = set(self.session.labels.lines_with(label)) if label else set()
                lines = [line for line in lines if (line in of_class if label else line.is_skipped)]
        rows = np.array([line.row for line in lines], np.int64)
        if query.strip():
            rows = rows[np.isin(rows, self._words.find(query))]
        first = "Those that surprise the model most" if is_judged else "The latest"
        return RowList(rows.tolist(), f"{counted(len(rows), 'answer')}. {first} come first.")

    def _listed(self, rows: Array, only_open: bool, wording: str) -> RowList:
        among = rows[self._among(only_open)[rows]]
        note = wording.format(counted(len(among), "row"))
        if len(among) < len(rows):
            note += f", and {len(rows) - len(among):,} more with an answer"
        if len(among) > _MOST_FOUND:
            note += f". The first {_MOST_FOUND:,} are listed"
        return RowList(among[:_MOST_FOUND].tolist(), f"{note}.")

    def _among(self, only_open: bool) -> Array:
        with self.session.lock:
            return self.session.labels.are_open() | (not only_open)

    def _with_reach(self, note: str) -> str:
        likeness = self.session.groundwork.likeness
        assert likeness is not None
        n_rows, n_missing = len(likeness.data), len(likeness.missing())
        if not n_missing:
            return f"{note}."
        return (
            f"{note}, among the {n_rows - n_missing:,} of {n_rows:,} rows that are embedded so far."
        )


def _checked(query: str) -> str:
    if not query.strip():
        raise InputError("Type some words first.")
    return query.encode(errors="replace").decode()  # half of an emoji is no text
