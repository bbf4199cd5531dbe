"""What the training rows were like, so that a model can tell when new ones are not."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from scipy.special import bdtrc

from contextures.core.kernels import mean_squared_spread
from contextures.core.maps import RowMap
from contextures.core.sequences import UsualFeatures
from contextures.data.preparation import Preparation
from contextures.learning.ellipsoid import Ellipsoid, held_out_distances
from contextures.runtime.advice import in_shell
from contextures.runtime.errors import listing
from contextures.runtime.notices import Code, notify, notify_count
from contextures.runtime.resources import parallel, row_blocks
from contextures.runtime.types import Array, Matrix, dense, inner_products, squared_norms
from contextures.store.registry import saved_as

#: This many training rows are described, and at most this many new ones are compared at a time.
DESCRIBED_ROWS = 2000
_KEPT_ROWS = 1000
_MOST_KEPT_CELLS = 500_000  # bounds what the rows add to a model's size
_LEAST_KEPT_ROWS = 50
# Most rows are near one of the first few that are kept, and need not be compared with the rest.
_STAGES_OF_COMPARING = (slice(32), slice(32, 192), slice(192, None))
#: By each measure, this share of the training rows would count as unfamiliar too.
_STRANGE_SHARE = 0.01
_LEAST_REACH = 0.1  # of the rows' mean squared spread, for data in which most rows have copies
# Unfamiliar rows get a warning if they are this many times as common, and clearly so.
_ALARMING_SHARE = 0.05
_ALARMING_CHANCE = 0.06

_COMMON_WORDS = 200
_ROUNDING = 1e-6

_QUANTILES = (0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98)
_RANGE_MARGIN = 0.3  # of a feature's range; a value further outside is no ordinary extreme
_GRID_STEP = 0.3  # in deviations; fine enough to see a column move
# A column has moved if the share of rows below some value changed by this, beyond chance.
_LEAST_SHIFT = 0.15
_SHIFT_BY_CHANCE = 2.0  # over the root of the rows, which Kolmogorov's test passes 1 time in 1,500
_MOST_FEATURES = 5000
_MOST_NAMED = 8


@saved_as("ColumnRanges")
@dataclass(frozen=True, eq=False)
class ColumnRanges:
    """For the features of named columns, their limits and their `shares` up to each of `cuts`.

    Dates are not among the `features`, since new rows always have other ones. Nor are texts and
    vectors, of which one feature alone means nothing.
    """

    features: Array
    lows: Array
    highs: Array
    cuts: Array
    shares: Array
    n_rows: int

    @classmethod
    def of(cls, rows: Array, described: Array, features: Array, blurred: bool) -> "ColumnRanges":
        """The limits come from all the `rows`, and the shares from the `described` ones.

        Limits and cuts are values of cells, which in columns that rise together come from one row.
        `blurred` rounds them to a grid.
        """
        lows, highs = rows.min(axis=0)[features], rows.max(axis=0)[features]
        described = described[:, features]
        cuts = np.quantile(described, _QUANTILES, axis=0, method="lower")
        if blurred:
            steps = _GRID_STEP * described.std(axis=0) * (highs > lows)
            lows, highs = -_rounded_up(-lows, steps), _rounded_up(highs, steps)
            cuts = _rounded_up(cuts, steps)
        # A feature that never varied, such as a gap's marker, may still take its other value.
        margins = np.where(highs > lows, _RANGE_MARGIN * (highs - lows), np.inf)
        shares = _shares_up_to(described, cuts)
        return cls(features, lows - margins, highs + margins, cuts, shares, len(described))

    def outside(self, rows: Array) -> Array:
        """Mark the cells that lie far outside their range. Shape (rows, `features`)."""
        cells = rows if len(self.features) == rows.shape[1] else rows[:, self.features]
        return (cells < self.lows) | (cells > self.highs)

    def shifts(self, rows: Array) -> Array:
        """For each feature, how far its shares moved beyond what is small or mere chance."""
        allowed = _LEAST_SHIFT + _SHIFT_BY_CHANCE * np.sqrt(1 / len(rows) + 1 / self.n_rows)
        if allowed >= 1:
            return np.zeros(len(self.features))
        moved = abs(_shares_up_to(rows[:, self.features], self.cuts) - self.shares).max(axis=0)
        return np.maximum(moved - allowed, 0)


def _rounded_up(values: Array, steps: Array) -> Array:
    """Round each column to a multiple of its step, unless that is 0."""
    has_step = steps > 0
    return np.where(has_step, np.ceil(values / np.where(has_step, steps, 1)) * steps, values)


def _shares_up_to(rows: Array, cuts: Array) -> Array:
    return np.array([(rows <= cut).mean(axis=0) for cut in cuts])


@saved_as("UsualWords")
@dataclass(frozen=True, eq=False)
class UsualWords:
    """Which of the `common` words some training texts hold, and the `least` usual likeness to one.

    Small words, marks and openings tell a text's kind, whatever it is about.
    """

    common: Array
    held: Array
    least: float

    @classmethod
    def of(cls, words: sp.csr_array, weights: Array) -> "UsualWords":
        """`weights` is larger for commoner words, and zero for what is no word."""
        common = _common_words(weights)
        held = dense(words[:, common]) > 0
        likeness = _cosines(held, held[:_KEPT_ROWS])
        np.fill_diagonal(likeness, 0)
        least = np.quantile(likeness.max(axis=1), _STRANGE_SHARE, method="lower")
        return cls(common, held[:_KEPT_ROWS], float(least))

    def are_missing(self, words: sp.csr_array) -> Array:
        likeness = _cosines(dense(words[:, self.common]) > 0, self.held)
        return likeness.max(axis=1) < self.least - _ROUNDING


@saved_as("WordShares")
@dataclass(frozen=True, eq=False)
class WordShares:
    """The `shares` of texts that hold each of the `common` words, and the `least` usual likeness.

    It does the work of `UsualWords` without holding any text's words.
    """

    common: Array
    shares: Array
    least: float

    @classmethod
    def of(cls, words: sp.csr_array, weights: Array) -> "WordShares":
        """The arguments are those of `UsualWords.of`."""
        common = _common_words(weights)
        held = dense(words[:, common]) > 0
        shares = held.mean(axis=0, keepdims=True)
        least = np.quantile(_cosines(held, shares), _STRANGE_SHARE, method="lower")
        return cls(common, shares, float(least))

    def are_missing(self, words: sp.csr_array) -> Array:
        likeness = _cosines(dense(words[:, self.common]) > 0, self.shares)
        return likeness[:, 0] < self.least - _ROUNDING


def _common_words(weights: Array) -> Array:
    return np.argsort(-weights, kind="stable")[: min(_COMMON_WORDS, np.count_nonzero(weights))]


def _cosines(first: Array, second: Array) -> Array:
    sizes = np.sqrt(first.sum(axis=1))[:, None] * np.sqrt(second.sum(axis=1))
    return first.astype(np.float32) @ second.T.astype(np.float32) / np.maximum(sizes, 1)


@dataclass(frozen=True, eq=False)
class BaseFamiliarity(ABC):
    """The training rows' ranges and words, and their `reach`: the squared distance still usual.

    `features` picks those that the distance counts, or is None for all.
    """

    features: Array | None
    reach: float
    ranges: ColumnRanges | None
    usual_words: UsualWords | WordShares | None

    _kind_of_words: ClassVar[type[UsualWords | WordShares]]
    _blurs_ranges: ClassVar[bool]

    @classmethod
    def of(cls, preparation: Preparation, all_rows: Matrix, described: Any) -> Self:
        """`described` holds some training rows in random order, as a model's functions take."""
        rows = UsualFeatures()(described)
        features = None
        if dates := preparation.columns_of("date"):
            is_dated = np.isin(preparation.sources, dates)
            features = None if is_dated.all() else np.flatnonzero(~is_dated)
        ranges = None
        if preparation.column_names() and isinstance(all_rows, np.ndarray):
            others = preparation.columns_of("date", "text", "vectors")
            ranged = np.flatnonzero(~np.isin(preparation.sources, others))
            ranges = ColumnRanges.of(all_rows, rows, ranged[:_MOST_FEATURES], cls._blurs_ranges)
        usual_words = None
        weights = preparation.words.plain_weights() if preparation.words else None
        if weights is not None and len(np.unique(preparation.sources)) == 1:
            usual_words = cls._kind_of_words.of(described.words, weights)
        rows = rows if features is None else rows[:, features]
        return cls._around(
            rows, preparation, features=features, ranges=ranges, usual_words=usual_words
        )

    @classmethod
    @abstractmethod
    def _around(cls, rows: Matrix, preparation: Preparation, **others: Any) -> Self:
        """Set the reach and what it is measured from. `others` holds the other fields."""

    @abstractmethod
    def _are_far(self, rows: Matrix) -> Array:
        """Mark the rows that are out of reach. They hold only the `features`."""

    def are_unfamiliar(self, prepared: Any) -> Array:
        """Mark the rows that are far from all known ones, or far outside a column's range."""
        rows = UsualFeatures()(prepared)
        strange = self._are_far(rows if self.features is None else rows[:, self.features])
        if self.ranges is not None:
            strange |= self.ranges.outside(rows).any(axis=1)
        if self.usual_words is not None and prepared.words is not None:
            strange |= self.usual_words.are_missing(prepared.words)
        return strange

    def warn(self, prepared: Any, preparation: Preparation) -> None:
        """Name the columns that moved, or else say if many of the rows are unfamiliar."""
        if self._named_moved_columns(UsualFeatures()(prepared), preparation):
            return
        strange = self.are_unfamiliar(prepared)
        count = int(strange.sum())
        if count and bdtrc(count - 1, len(strange), _ALARMING_SHARE) < _ALARMING_CHANCE:
            detail = "in all. Do not trust their predictions, however confident those look. "
            detail += how_to_see_what_is_new()
            notify_count(Code.UNFAMILIAR_ROWS, "Rows unlike any in training", count, detail)

    def _named_moved_columns(self, rows: Any, preparation: Preparation) -> bool:
        if self.ranges is None:
            return False
        outside = self.ranges.outside(rows)
        shifts = self.ranges.shifts(rows[:: 1 + len(rows) // DESCRIBED_ROWS])
        # A skewed column has a rare far value now and then, which is no news.
        is_out = outside[outside.any(axis=1)].sum(axis=0) > _STRANGE_SHARE * len(rows)
        if not (is_out.any() or shifts.any()):
            return False
        names = np.array(preparation.column_names())[preparation.sources[self.ranges.features]]
        far = list(dict.fromkeys(names[is_out].tolist()))
        for name in far[:_MOST_NAMED]:
            notify_count(
                Code.DRIFT,
                f"Rows with {name!r} far outside its training range",
                int(outside[:, names == name].any(axis=1).sum()),
                "in all. Check its units, and that no columns were swapped.",
                name,
            )
        by_shift = names[np.argsort(-shifts, kind="stable")[: np.count_nonzero(shifts)]].tolist()
        moved = [name for name in dict.fromkeys(by_shift) if name not in far]
        if moved:
            notify(
                Code.DRIFT,
                f"The values of {listing(moved, _MOST_NAMED)} are spread unlike those in training, "
                "so the report's score may not hold. Check the units and the order of the columns, "
                "or fit again on rows like these.",
                moved[0],
            )
        return True


@saved_as("Familiarity")
@dataclass(frozen=True, eq=False)
class Familiarity(BaseFamiliarity):
    """The distance is that from the nearest of some training `rows`."""

    rows: Matrix

    _kind_of_words = UsualWords
    _blurs_ranges = False

    @classmethod
    def _around(cls, rows: Matrix, preparation: Preparation, **others: Any) -> Self:
        n_kept = int(np.clip(_MOST_KEPT_CELLS // rows.shape[1], _LEAST_KEPT_ROWS, _KEPT_ROWS))
        kept = rows[:n_kept]

        def to_nearest(at: slice) -> Array:
            squares = _squared_distances(rows[at], kept)
            np.fill_diagonal(squares[:, at.start :], np.inf)  # a row is no neighbour of its own
            return squares.min(axis=1)

        nearest = np.concatenate(parallel(to_nearest, row_blocks(rows.shape[0], n_kept)))
        usual = np.quantile(nearest, 1 - _STRANGE_SHARE, method="higher")
        reach = max(float(usual), _LEAST_REACH * mean_squared_spread(rows))
        return cls(rows=kept, reach=reach, **others)

    def _are_far(self, rows: Matrix) -> Array:
        def of_block(at: slice) -> Array:
            block = rows[at]
            are_far = np.ones(block.shape[0], bool)
            for stage in _STAGES_OF_COMPARING:
                known = self.rows[stage]
                if block.shape[0] and known.shape[0]:
                    are_still_far = _squared_distances(block, known).min(axis=1) > self.reach
                    are_far[are_far] = are_still_far
                    block = block[are_still_far]
            return are_far

        return np.concatenate(parallel(of_block, row_blocks(*rows.shape)))


@saved_as("RowlessFamiliarity")
@dataclass(frozen=True, eq=False)
class RowlessFamiliarity(BaseFamiliarity):
    """The distance is that in one `ellipsoid`, which holds no rows but sees no gaps among them."""

    ellipsoid: Ellipsoid

    _kind_of_words = WordShares
    _blurs_ranges = True

    @classmethod
    def _around(cls, rows: Matrix, preparation: Preparation, **others: Any) -> Self:
        distances = held_out_distances(rows, preparation.standardises)
        usual = np.quantile(distances, 1 - _STRANGE_SHARE, method="higher")
        return cls(ellipsoid=Ellipsoid.of(rows), reach=float(usual) * (1 + _ROUNDING), **others)

    def _are_far(self, rows: Matrix) -> Array:
        return self.ellipsoid.squared_distances(rows) > self.reach


@dataclass(frozen=True, eq=False)
class Watched(RowMap):
    """The `inner` function, with a warning if the rows have moved away from the training rows."""

    inner: RowMap
    familiarity: BaseFamiliarity
    preparation: Preparation

    def __call__(self, X: Any) -> Array:
        self.familiarity.warn(X, self.preparation)
        return self.inner(X)


@dataclass(frozen=True, eq=False)
class Marked(RowMap):
    """The values of any `inner` function, and a last column that is 1 for an unfamiliar row."""

    inner: RowMap | None
    familiarity: BaseFamiliarity | None

    def __call__(self, X: Any) -> Array:
        marks = np.zeros(UsualFeatures()(X).shape[0])
        if self.familiarity is not None:
            marks += self.familiarity.are_unfamiliar(X)
        return marks[:, None] if self.inner is None else np.column_stack([self.inner(X), marks])


def how_to_see_what_is_new() -> str:
    """A model does not know where its training data is, so this is no line to copy."""
    if in_shell():
        return "To see what is new, run explore --since OLD on this data. OLD is the training data."
    return "To see what is new, call explore(X, since=old), where old holds the training rows."


def _squared_distances(rows: Matrix, others: Matrix) -> Array:
    if isinstance(others, np.ndarray):  # far from the origin, the products would lose precision
        rows, others = rows - others[0], others - others[0]
    products = inner_products(rows, others)
    return squared_norms(rows)[:, None] + squared_norms(others) - 2 * products
