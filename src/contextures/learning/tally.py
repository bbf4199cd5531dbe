"""The mean of each output over ALL the rows of a pile, of which few have a label.

The pile has three parts. The labelled rows are known. A copy of one is counted as that is labelled,
since a draw may have passed over it. The rest are predicted, and that is corrected by the labels
that were drawn with a known chance.

A draw stands for the rows that were open at its time, and so for any that were chosen later. Files
of labels may be sorted and mixed, so that order is not known, and the interval allows for either.
"""

from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, Self

import numpy as np

from contextures.learning.corrected_mean import USUAL_RISK, Means, Spread, corrected_mean
from contextures.runtime.types import Array
from contextures.targets import Target

_LARGEST_EXPONENT = 50.0  # a weight is as good as 0 from here on
_ROUNDING_ERROR = 1e-9


@dataclass(frozen=True)
class _Rows:
    """`predicted` comes from a model that saw no label of the row, nor of its `copies`."""

    predicted: Array
    copies: Array

    def __len__(self) -> int:
        return len(self.copies)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(getattr(self, each.name)[rows] for each in fields(self)))


@dataclass(frozen=True)
class Unasked(_Rows):
    """Rows that nobody was asked about: all of them, or some at random."""


@dataclass(frozen=True)
class Asked(_Rows):
    """Rows with a label, whose outputs are the `truth`, and drawn rows that were skipped (NaN).

    A row's chance is relative to that of a uniform draw, and 0 if it is not known. The rows of one
    of the `groups` were drawn together. Those that `may_be_late` were chosen, perhaps after draws.
    """

    truth: Array
    chances: Array
    groups: Array
    may_be_late: Array

    @property
    def are_skipped(self) -> Array:
        return np.isnan(self.truth[:, 0])


@dataclass(frozen=True)
class Tally:
    """`unasked` stands for `n_unasked` rows. No output lies outside the `limits`."""

    asked: Asked
    unasked: Unasked
    n_unasked: float
    spread: Spread
    limits: tuple[Array, Array]

    @classmethod
    def of(cls, asked: Asked, unasked: Unasked, n_unasked: float, target: Target) -> "Tally":
        """A number has no limits, so the range of its labels stands in for them."""
        known = asked[~asked.are_skipped]
        drawn = known[known.chances > 0]
        shown = drawn if len(drawn) > 1 else known
        spread = Spread.of(shown.truth - shown.predicted, target.gives_shares)
        limits = known.truth.min(axis=0), known.truth.max(axis=0)
        if target.gives_shares:
            limits = np.zeros_like(limits[0]), np.ones_like(limits[1])
        return cls(asked, unasked, n_unasked, spread, limits)

    @property
    def n_rows(self) -> float:
        return len(self.asked) + self.n_unasked

    @property
    def n_drawn(self) -> int:
        """Count the labels that correct the predictions."""
        return int(((self.asked.chances > 0) & ~self.asked.are_skipped).sum())

    def part(self, asked: Array, unasked: Array, n_unasked: float) -> "Tally":
        """Return the tally of a segment, given the places of its rows."""
        return replace(
            self, asked=self.asked[asked], unasked=self.unasked[unasked], n_unasked=n_unasked
        )

    def means(self, risk: float = USUAL_RISK) -> Means:
        """A skipped row counts as it is predicted. The interval allows for any label on each."""
        asked = self.asked
        if not asked.are_skipped.any():
            return self._means(asked.truth, risk)
        usual, least, most = (
            self._means(np.where(asked.are_skipped[:, None], assumed, asked.truth), risk)
            for assumed in (asked.predicted, *self.limits)
        )
        low, high = np.minimum(least.low, usual.low), np.maximum(most.high, usual.high)
        return Means(usual.value, low, high)

    def labels_to_halve(self) -> int:
        """Count the further draws that halve the interval, if the model gets no better."""
        if not self.n_drawn or not self.n_unasked:
            return 0
        n_rows = self.n_drawn + self.n_unasked
        variance = 1 / self.n_drawn - 1 / n_rows
        return int(np.ceil(1 / (variance / 4 + 1 / n_rows))) - self.n_drawn

    def _means(self, truth: Array, risk: float) -> Means:
        """Add up the parts. Their errors are independent, so their reaches add as squares."""
        kinds, kind_of_asked = np.unique(self.asked.copies, return_inverse=True)
        is_copy = np.isin(self.unasked.copies, kinds)
        each_stands_for = self.n_unasked / max(len(self.unasked), 1)
        copied = np.searchsorted(kinds, self.unasked.copies[is_copy])
        n_copies = each_stands_for * np.bincount(copied, minlength=len(kinds))
        n_rest = self.n_unasked - each_stands_for * is_copy.sum()

        parts = []
        if is_copy.any():
            parts.append((n_copies.sum(), self._of_copies(truth, kind_of_asked, n_copies, risk)))
        if self.n_unasked and not (len(is_copy) and is_copy.all()):
            sizes = n_copies + np.bincount(kind_of_asked)
            rest = self.unasked.predicted[~is_copy]
            parts.append((n_rest, self._of_rest(truth, sizes[kind_of_asked], rest, n_rest, risk)))
        total = truth.sum(axis=0) + sum(count * part.value for count, part in parts)
        below = np.sqrt(sum((count * (part.value - part.low)) ** 2 for count, part in parts))
        above = np.sqrt(sum((count * (part.high - part.value)) ** 2 for count, part in parts))
        low, high = total - below, total + above
        if self.spread.are_shares:
            # A class has a whole number of rows. Among few, an end between two would often miss.
            low, high = np.floor(low + _ROUNDING_ERROR), np.ceil(high - _ROUNDING_ERROR)
            high = np.minimum(high, self.n_rows)
        return Means(*(each / self.n_rows for each in (total, low, high)))

    def _of_copies(self, truth: Array, kinds: Array, n_copies: Array, risk: float) -> Means:
        """Equal rows need not have equal labels, so one label for many copies says little."""
        n_labels = np.bincount(kinds)[:, None]
        means, squares = np.zeros((2, len(n_labels), truth.shape[1]))
        np.add.at(means, kinds, truth / n_labels[kinds])
        np.add.at(squares, kinds, (truth - means[kinds]) ** 2)
        variances = (squares + self.spread.variance) / n_labels
        shares = n_copies / n_copies.sum()
        factors = shares**2 / n_labels[:, 0] + shares / n_copies.sum()
        return self.spread.around(shares @ means, factors @ variances, 1 / factors.sum(), risk)

    def _of_rest(
        self, truth: Array, sizes: Array, predicted: Array, n_rows: float, risk: float
    ) -> Means:
        """`sizes` counts each asked row with all its copies."""
        asked = self.asked
        drawn = np.flatnonzero(asked.chances > 0)
        if not len(drawn):
            least, most = self.limits
            guess = predicted.mean(axis=0) if len(predicted) else (least + most) / 2
            return Means(guess, np.minimum(least, guess), np.maximum(most, guess))
        rate = np.log1p(len(drawn) / self.n_unasked)
        drawn = drawn[np.unique(asked.copies[drawn], return_index=True)[1]]
        # A draw stands for the rows like it that were missed: it weighs the odds against its being
        # drawn. While few are drawn, that is inverse to its chance.
        exponents = np.minimum(rate * asked.chances[drawn] * sizes[drawn], _LARGEST_EXPONENT)
        weights = sizes[drawn] / np.expm1(exponents)
        if len(predicted) > 1 or len(predicted) == n_rows:
            residuals = truth - asked.predicted
            mean = predicted.mean(axis=0)
            of_mean = predicted.var(axis=0) * max(1 / len(predicted) - 1 / n_rows, 0)
        else:  # too few of these rows were predicted, so their labels are only counted
            residuals = truth
            mean, of_mean = np.zeros((2, truth.shape[1]))
        corrected_by = partial(
            corrected_mean,
            mean,
            weights=weights,
            spread=self.spread,
            n_rows=n_rows,
            groups=asked.groups[drawn],
            of_predicted=of_mean,
            risk=risk,
        )
        if_drawn_last = corrected_by(residuals[drawn])
        late = np.flatnonzero(asked.may_be_late)
        if not len(late):
            return if_drawn_last
        late = late[np.unique(asked.copies[late], return_index=True)[1]]
        # Early draws stand for the late rows too, whose known residuals are then taken out.
        of_late = np.average(residuals[late], axis=0, weights=sizes[late])
        late_a_row = sizes[late].sum() / n_rows
        if_drawn_first = corrected_by(residuals[drawn] + late_a_row * (residuals[drawn] - of_late))
        return if_drawn_last.spanning(if_drawn_first)


def share_records(
    means: Means, target: Target, by: str | None = None, segment: str | None = None
) -> list[dict[str, Any]]:
    """Return the lines of shares.csv for the whole pile, or for one segment."""
    value, low, high = means.value, means.low, means.high
    names = target.classes.tolist()
    if not target.gives_shares:  # the target knows the least that its number can be
        value, low, high = (target.decode(each[:, None]) for each in (value, low, high))
    elif not target.takes_several:  # no share is below 0, so their sum may have passed 1
        value = (value / value.sum()).clip(low, high)
    return [
        {"class": name, "by": by, "segment": segment}
        | {"value": float(value[at]), "low": float(low[at]), "high": float(high[at])}
        for at, name in enumerate(names or [None])
    ]
