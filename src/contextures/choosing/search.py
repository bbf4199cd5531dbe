"""How far a search for one class has come: what was read, in which order, and what is left."""

import math
from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from contextures.choosing.goal import LabelsSoFar, Standing
from contextures.choosing.sought import are_relevant, spelt_as
from contextures.choosing.stopping import RISK, Stretches, fewest_that_fail, most_left, time_of
from contextures.data.labels.turns import Turn
from contextures.runtime.errors import counted
from contextures.runtime.types import Array


@dataclass(frozen=True)
class Finds(Standing):
    """Of `n_rows`, `n_read` have a label, and `found` of those are of the class `name`.

    At most `left_high` more are, which counts all the `n_skipped`. `found_at` holds how many rows
    had been read at each find, with 0 for those that the search did not offer. `stop` follows after
    `n_to_read` more rows without a find, unless that is None.
    """

    name: str
    recall: float
    n_rows: int
    n_read: int
    n_skipped: int
    found_at: tuple[int, ...]
    left_high: int
    n_to_read: int | None = None

    @property
    def found(self) -> int:
        return len(self.found_at)

    @property
    def stop(self) -> bool:
        return _is_enough(self.found, self.left_high, self.recall)

    @property
    def waits_for_skipped(self) -> bool:
        """Whether only the skipped rows keep the search from its end."""
        unread_high = self.left_high - self.n_skipped
        return not self.stop and _is_enough(self.found + self.n_skipped, unread_high, self.recall)

    def in_words(self) -> str:
        lead = (
            f"Found {counted(self.found, 'row')} of {self.name!r}, in {self.n_read:,} read of "
            f"{self.n_rows:,}."
        )
        if not self.n_read and not self.n_skipped:
            return f"None of the {self.n_rows:,} rows has been read yet."
        if self.n_read == self.n_rows:
            return f"{lead} Every row has been read, so you can stop."
        left = f"At most {self.left_high:,} more are left, with {1 - RISK:.0%} confidence"
        if self.n_skipped:
            left += f", counting the {counted(self.n_skipped, 'skipped row')}"
        return f"{lead} {left}.\n{self._advice()}"

    def _advice(self) -> str:
        share = f"{100 * self.recall:.10g}%"
        if self.stop:
            return (
                f"You can stop. You have found at least {share} of them, if the ranking is no "
                "worse than chance."
            )
        if self.waits_for_skipped:
            return "Enough of the others are read. Answer the skipped rows, which may be relevant."
        if self.n_to_read is None:
            return f"Go on, to be sure of {share} of them."
        rows = counted(self.n_to_read, "more row")
        return f"Go on. To be sure of {share} of them takes {rows} without a find."

    def as_json(self) -> dict[str, Any]:
        return {
            "found": self.found,
            "left_high": self.left_high,
            "stop": self.stop,
            "read": self.n_read,
            "skipped": self.n_skipped,
            "to_read": self.n_to_read,
            "found_at": list(self.found_at),
        }


def _is_enough(found: int, left: int, recall: float) -> bool:
    return left == 0 or left < fewest_that_fail(found + left, recall)


@dataclass(frozen=True)
class Search:
    """The rows of a pile of `n_rows` by their answers, and the `turns` of those that it offered.

    A relevant row occurs `n_copies` times on the mean. Copies sink together in a ranking, so they
    have only one chance to be found, and time counts that much less.
    """

    name: str
    n_rows: int
    relevant: Array
    irrelevant: Array
    skipped: Array
    turns: dict[int, Turn]
    n_copies: float = 1.0

    @classmethod
    def of(cls, name: str, n_rows: int, so_far: LabelsSoFar) -> "Search":
        labelled = np.zeros(0, np.int64) if so_far.labels is None else so_far.labels.rows
        marks = are_relevant(name, so_far.labels)
        names = {turn.name for _, turn in so_far.trail}
        own_names = {each for each in names if spelt_as(name, [each])}
        # A row that was offered twice had left the ranking at its first turn.
        latest_first = sorted(so_far.trail, key=lambda pair: -pair[1].number)
        turns = {row: turn for row, turn in latest_first if turn.name in own_names}
        passed = np.union1d(so_far.closed, np.fromiter(turns, np.int64))
        skipped = np.setdiff1d(passed, labelled).astype(np.int64)
        return cls(name, n_rows, labelled[marks], labelled[~marks], skipped, turns)

    @property
    def n_passed(self) -> int:
        return len(self.relevant) + len(self.irrelevant) + len(self.skipped)

    @cached_property
    def n_elsewhere(self) -> int:
        """Count the relevant rows that have no turn, or one that another line has too."""
        n_lines = Counter(turn.number for turn in self.turns.values())
        turns = map(self.turns.get, self.relevant.tolist())
        return sum(turn is None or n_lines[turn.number] > 1 for turn in turns)

    def unread(self) -> Array:
        is_unread = np.ones(self.n_rows, bool)
        is_unread[np.concatenate([self.relevant, self.irrelevant, self.skipped])] = False
        return np.flatnonzero(is_unread)

    def next_turns(self, count: int) -> list[Turn]:
        """Return the turns of the next rows that the ranking offers."""
        first = self.n_passed + 1
        return [Turn(first + at, self.n_rows, self.n_elsewhere, self.name) for at in range(count)]

    def finds(self, recall: float) -> Finds:
        turns = map(self.turns.get, self.relevant.tolist())
        found_at = tuple(sorted(turn.number if turn else 0 for turn in turns))
        n_skipped = len(self.skipped)
        return Finds(
            self.name,
            recall,
            self.n_rows,
            self.n_passed - n_skipped,
            n_skipped,
            found_at,
            left_high=n_skipped + self.most_unread(recall),
            n_to_read=self._n_to_read(recall) if found_at else None,
        )

    def most_unread(self, recall: float, n_more: int = 0) -> int:
        """Bound the relevant rows among the unread, now or after `n_more` without a find."""
        n_unread = self.n_rows - self.n_passed
        if n_more >= n_unread:
            return 0
        stretches = self._stretches.after(math.log(n_unread / (n_unread - n_more)) / self.n_copies)
        return most_left(stretches, self._n_possible, n_unread - n_more, recall)

    @property
    def _n_possible(self) -> int:
        """A skipped row may be relevant, so the rule counts it as a find."""
        return len(self.relevant) + len(self.skipped)

    def _n_to_read(self, recall: float) -> int:
        def is_enough_after(n_more: int) -> bool:
            return _is_enough(self._n_possible, self.most_unread(recall, n_more), recall)

        return bisect_left(range(self.n_rows - self.n_passed), True, key=is_enough_after)

    @cached_property
    def _stretches(self) -> Stretches:
        """Rows that were read before the pile changed its size say nothing of the new ones."""
        offered = sorted(self.turns.items(), key=lambda pair: pair[1].number)
        rows = np.array([row for row, _ in offered], np.int64)
        numbers, sizes, n_elsewhere = np.reshape(
            [(turn.number, turn.n_rows, turn.n_elsewhere) for _, turn in offered], (-1, 3)
        ).T
        is_miss = np.isin(rows, self.irrelevant)
        # Of two sheets that were written side by side, a find counts as the later.
        order = np.lexsort((~is_miss, numbers))
        times = np.where(is_miss & (sizes == self.n_rows), time_of(sizes - numbers + 1), 0)[order]
        times /= self.n_copies
        finds_before = np.cumsum(~is_miss[order])
        n_finds = int((~is_miss).sum())
        is_quiet = (finds_before == n_finds) & (n_elsewhere[order] >= self.n_elsewhere)
        return Stretches(
            np.bincount(finds_before, times, n_finds + 1), float(times[is_quiet].sum())
        )
