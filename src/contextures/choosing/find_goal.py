"""The goal of finding all the rows of one class: the likeliest first, until few can be left."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from contextures.choosing.aims import Aim, Batch
from contextures.choosing.basis import Basis
from contextures.choosing.clues import Clues
from contextures.choosing.goal import Goal, LabelsSoFar, NextRows, Offer
from contextures.choosing.pool import Pool
from contextures.choosing.ranker import Ranker
from contextures.choosing.search import Finds, Search
from contextures.choosing.sought import are_relevant, as_words, check_is_class, spelt_as
from contextures.data.input import Input
from contextures.data.labels.picks import INFORMATIVE
from contextures.predictors.settings import Settings
from contextures.runtime.advice import in_lines, retry
from contextures.runtime.errors import InputError, argument
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array

USUAL_RECALL = 0.95
_OPPOSITES = {"1": "0", "yes": "no", "true": "false", "include": "exclude"}


@dataclass(frozen=True)
class FindAim(Aim):
    """Find the share `recall` of the class `name`, whose texts are `like` a few words."""

    name: str
    recall: float = USUAL_RECALL
    like: str | None = None
    ends_by_itself = True

    def goal(self, data: Input, answered: Array, settings: Settings) -> "FindGoal":
        return FindGoal(data, self, settings)

    def check_start(self, so_far: LabelsSoFar, settings: Settings) -> None:
        if settings.guesses:
            cause = f"{argument('guess')} does not work with {argument('find')}."
            remedy = retry("To read the guesses as a column", guess=None)
            raise InputError(in_lines(cause, remedy))
        has_begun = any(spelt_as(self.name, [turn.name]) for _, turn in so_far.trail)
        check_is_class(self.name, so_far.labels, is_meant=bool(self.like) or has_begun)

    def batch(self, data: Input, so_far: LabelsSoFar, n: int, settings: Settings) -> Batch:
        """Skipped rows come again once they are all that keeps the search from its end."""
        self.check_start(so_far, settings)
        search = Search.of(self.name, len(data), so_far)
        goal = self.goal(data, so_far.closed, settings) if search.n_passed < len(data) else None
        finds = goal.estimate(so_far) if goal else search.finds(self.recall)
        again = search.skipped[: n if finds.waits_for_skipped else 0]
        new, basis = again[:0], []
        if goal and len(again) < n:
            new = goal.likeliest(search, n - len(again))
            basis = goal.clues.basis
            if not len(search.relevant) and not self.like:
                _note_no_example(self.name, goal.clues)
                basis = basis if goal.clues.has_example else []
        rows = np.concatenate([again, new])
        turns = [*map(search.turns.get, again.tolist()), *search.next_turns(len(new))]
        return Batch(rows, [INFORMATIVE] * len(rows), basis, finds, turns)

    def first_classes(self, known: Sequence[str], are_tags: bool) -> list[str]:
        own = spelt_as(self.name, known)
        opposite = _OPPOSITES.get(self.name.lower(), f"not {self.name}")
        has_other_answer = are_tags or len(known) > len(own)
        return ([] if own else [self.name]) + ([] if has_other_answer else [opposite])

    def found_rows(self, so_far: LabelsSoFar) -> Array:
        if so_far.labels is None:
            return np.zeros(0, np.int64)
        return so_far.labels.rows[are_relevant(self.name, so_far.labels)]


class FindGoal(Goal):
    """It ranks all the rows, and so draws no pool. Copies are offered, as each is to be found."""

    def __init__(self, data: Input, aim: FindAim, settings: Settings) -> None:
        self.aim = aim
        self.seed = settings.seed
        self._draw_pool = partial(Pool.draw, data, np.zeros(0, np.int64), settings)
        self.clues = Clues.of(data, settings, aim.like or as_words(aim.name))
        if aim.like and not self.clues.has_example:
            raise InputError(
                f"{argument('like')} needs a column of text, and the data has none. Label one "
                f"row as {aim.name!r} instead."
            )
        self._ranker = Ranker(self.clues)

    def next_batch(self, so_far: LabelsSoFar, n_random: int, n_informative: int) -> NextRows:
        """No row is drawn at random, since none tests anything."""
        rows = self.likeliest(self._search(so_far), n_random + n_informative)
        return NextRows(np.zeros(0, np.int64), rows, None)

    def estimate(self, so_far: LabelsSoFar) -> Finds:
        search = self._search(so_far)
        n_copies = self._ranker.mean_copies(search.relevant)
        return replace(search, n_copies=n_copies).finds(self.aim.recall)

    def offer(self, so_far: LabelsSoFar, batch: NextRows, picks: Sequence[str]) -> Offer | None:
        search = self._search(so_far)
        rows = batch.informative[~np.isin(batch.informative, so_far.closed)]
        rows = rows if len(rows) else self.likeliest(search, 1)
        return Offer(int(rows[0]), INFORMATIVE, search.next_turns(1)[0]) if len(rows) else None

    def basis(self) -> list[Basis]:
        return self.clues.basis

    def knows(self, rows: Array) -> bool:
        return True

    @cached_property
    def pool(self) -> Pool:  # type: ignore[override]
        """Only the page asks for one, for its search and its groups."""
        return self._draw_pool()

    def likeliest(self, search: Search, count: int) -> Array:
        unread = search.unread()
        if self.clues.unreadable:
            unread = np.setdiff1d(unread, self.clues.unreadable)
        rng = np.random.default_rng([self.seed, search.n_passed])
        by_chance = rng.choice(unread, min(count, len(unread)), replace=False)
        has_only_name = not len(search.relevant) and not self.aim.like
        if not len(unread) or (has_only_name and not self.clues.has_example):
            return by_chance
        relevant = search.relevant
        if self.aim.like or has_only_name:
            relevant = np.append(relevant, self.clues.n_rows)
        ranked = self._ranker.likeliest(relevant, search.irrelevant, unread, count, rng)
        if has_only_name:  # it may mislead, so every other row is left to chance
            return pd.unique(np.column_stack([ranked, by_chance]).ravel())[:count]
        return ranked

    def _search(self, so_far: LabelsSoFar) -> Search:
        return Search.of(self.aim.name, self.clues.n_rows, so_far)


def _note_no_example(name: str, clues: Clues) -> None:
    order = "by that name and by chance in turn" if clues.has_example else "by chance"
    remedy = "Label one that you know"
    if clues.words is not None:
        remedy += f", or give a few words with {argument('like')}"
    text = f"No row has the label {name!r} yet, so rows are picked {order}. {remedy}."
    notify(Code.NO_EXAMPLE, text)
