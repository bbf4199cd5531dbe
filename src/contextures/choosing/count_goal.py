"""The goal of counting: each row is drawn with a known chance, so that it teaches and tests."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from contextures.choosing.aims import Aim, Batch
from contextures.choosing.draw import Draw
from contextures.choosing.goal import Goal, LabelsSoFar, NextRows, Offer, Standing
from contextures.choosing.lottery import Lottery
from contextures.choosing.opinion import LEAST_RANDOM_LABELS, Opinion, can_learn, form_opinion
from contextures.core.labels import EncodedLabels
from contextures.data.input import Input
from contextures.data.labels.picks import pick_of
from contextures.learning.folds import make_folds
from contextures.learning.tally import Asked, Tally, Unasked, share_records
from contextures.predictors.defaults import FOLDS
from contextures.predictors.settings import Settings
from contextures.runtime.errors import counted
from contextures.runtime.types import Array
from contextures.targets.digits import amount_text, share_text

_MOST_NAMED_CLASSES = 8


@dataclass(frozen=True)
class LiveShares(Standing):
    """The `shares` of all the rows, as the summary of a fit has them, from `n_drawn` labels."""

    shares: list[dict[str, Any]]
    n_drawn: int
    labels_to_halve: int
    decimals: int | None = None

    def in_words(self) -> str:
        largest = sorted(self.shares, key=lambda each: -each["value"])[:_MOST_NAMED_CLASSES]
        found = "; ".join(map(self._one_in_words, largest))
        text = f"Of all rows, by {counted(self.n_drawn, 'drawn label')}: {found}."
        if self.labels_to_halve:
            text += f" About {self.labels_to_halve:,} more would halve the intervals."
        return text

    def as_json(self) -> dict[str, Any]:
        return {"shares": self.shares, "labels_to_halve": self.labels_to_halve}

    def _one_in_words(self, share: dict[str, Any]) -> str:
        value, low, high = (share[key] for key in ("value", "low", "high"))
        if share["class"] is None:
            return "the mean is {} ({} to {})".format(
                *(amount_text(end, self.decimals) for end in (value, low, high))
            )
        return f"“{share['class']}” {share_text(value, low, high, '{:.1%}'.format)}"


class CountGoal(Goal):
    """It draws a copy of a labelled row like any other, since each row counts."""

    def __init__(self, data: Input, answered: Array, settings: Settings) -> None:
        super().__init__(data, answered, settings)
        n_unreadable = len(self.pool.rows) - len(np.unique(answered)) - len(self.pool.order)
        self.n_rows = data.total_rows() - n_unreadable

    def next_batch(self, so_far: LabelsSoFar, n_random: int, n_informative: int) -> NextRows:
        """All the rows are `random`, each with its chance."""
        labels = so_far.labels
        can_tell = labels is not None and can_learn(self.pool, labels)
        opinion = form_opinion(self.pool, labels) if labels and can_tell else None
        count, seed = n_random + n_informative, self.pool.settings.seed
        rows, chances = self._lottery(opinion).draw(so_far.closed, count, seed)
        return NextRows(rows, rows[:0], opinion, chances)

    def offer(self, so_far: LabelsSoFar, batch: NextRows, picks: Sequence[str]) -> Offer | None:
        rows, chances = self._lottery(batch.opinion).draw(so_far.closed, 1, self.pool.settings.seed)
        return Offer(int(rows[0]), pick_of(chances[0])) if len(rows) else None

    def estimate(self, so_far: LabelsSoFar) -> LiveShares | None:
        tally = self.tally(so_far)
        if tally is None or so_far.labels is None:
            return None
        target = so_far.labels.target
        shares = share_records(tally.means(), target)
        return LiveShares(shares, tally.n_drawn, tally.labels_to_halve(), target.decimals)

    def tally(self, so_far: LabelsSoFar) -> Tally | None:
        """Return what the shares rest on, or None if too few labels were drawn."""
        pool, labels, drawn = self.pool, so_far.labels, so_far.chances_by_row()
        if labels is None or np.isin(labels.rows, list(drawn)).sum() < LEAST_RANDOM_LABELS:
            return None
        rows = np.concatenate([labels.rows, np.setdiff1d(list(drawn), labels.rows)])
        truth = np.full((len(rows), labels.target.n_outputs), np.nan)
        truth[: len(labels)] = labels.targets
        chances = np.array([drawn.get(row, 0.0) for row in rows.tolist()])
        predicted = self._cross_fitted(labels)
        asked = pool.places(rows)
        others = np.setdiff1d(pool.order, asked)
        may_be_late = so_far.picks.are_chosen(rows)
        return Tally.of(
            Asked(predicted[asked], pool.copies[asked], truth, chances, asked, may_be_late),
            Unasked(predicted[others], pool.copies[others]),
            self.n_rows - len(asked),
            labels.target,
        )

    def _lottery(self, opinion: Opinion | None) -> Lottery:
        rows = self.pool.rows[self.pool.order]
        if opinion is None:
            return Lottery.even(rows)
        return Lottery.by_doubt(rows, self.pool.order, opinion)

    def _cross_fitted(self, labels: EncodedLabels) -> Array:
        """Predict each row of the pool by one fold's model, which has not seen its label."""
        pool, places = self.pool, self.pool.places(labels.rows)
        rng = np.random.default_rng([pool.settings.seed, len(labels)])
        folds = make_folds(labels.values, pool.copies[places], FOLDS, rng)
        predicted = np.zeros((len(pool.rows), labels.target.n_outputs))
        if not all(len(train) and can_learn(pool, labels[train]) for train, _ in folds):
            return predicted + labels.targets.mean(axis=0)
        fold_of_row = rng.permutation(len(pool.rows)) % len(folds)
        for number, (_, test) in enumerate(folds):
            fold_of_row[places[test]] = number
        for number, (train, _) in enumerate(folds):
            is_own = fold_of_row == number
            predicted[is_own] = form_opinion(pool, labels[train]).outputs[is_own]
        return predicted


class CountAim(Aim):
    blind_pick = pick_of(1)

    def goal(self, data: Input, answered: Array, settings: Settings) -> CountGoal:
        return CountGoal(data, answered, settings)

    def batch(self, data: Input, so_far: LabelsSoFar, n: int, settings: Settings) -> Batch:
        """Without labels all chances are equal, so nothing is prepared or embedded."""
        if so_far.labels is None and not _may_be_unreadable(data):
            draw = Draw.of(len(data), so_far.closed, settings.seed)
            rows, chances = Lottery.even(draw.rows[draw.order]).draw(
                so_far.closed, n, settings.seed
            )
            return Batch(rows, list(map(pick_of, chances)), [])
        goal = self.goal(data, so_far.closed, settings)
        chosen = goal.next_batch(so_far, n, 0)
        return Batch(chosen.random, chosen.picks(), goal.pool.basis() if chosen.opinion else [])


def _may_be_unreadable(data: Input) -> bool:
    table = data.table()
    return table is not None and table.files is not None
