"""From a user's sequences to the items that `Future` reads, and to their usual features."""

import math
import re
import zlib
from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from contextures.core.maps import Chain, RowMap
from contextures.core.sample import Sample
from contextures.core.sequences import USUAL_FEATURES, PreparedSequences, UsualFeatures
from contextures.data.cells import cells
from contextures.data.columns.base import word_counts, word_rarity
from contextures.data.columns.table import Table, find_column, group_numbers, require_column
from contextures.data.forms import as_rows
from contextures.data.images.layout import has_channels_first
from contextures.data.matrix.preparation import MatrixPreparation
from contextures.data.preparation import Preparation
from contextures.data.sequences.sequences import (
    Sequences,
    as_clips,
    as_sequences,
    as_waves,
    checked_rate,
)
from contextures.data.signals.resampling import resampled
from contextures.data.signals.summaries import audio_summary, running_summary, series_summary
from contextures.data.table.preparation import TablePreparation
from contextures.data.timeline import read_times
from contextures.runtime.advice import (
    in_lines,
    rerun,
    retry,
)
from contextures.runtime.errors import InputError, argument, counted, listing, row_name
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array, dense
from contextures.store.registry import saved_as

# Every sentence is cut or padded to this many words, so that all fit in one array.
MOST_WORDS = 48
# The hashes of a word's parts are stored as int16, and 0 is kept for padding.
WORD_BUCKETS = 1 << 15
_PARTS_PER_WORD = 5
# The width of the word counts that are a sentence's usual features.
_COUNT_BUCKETS = 1 << 14
# In float32, a channel that starts this many deviations from 0 would lose its small changes.
_FAR_DEVIATIONS = 1000
# The features' scale need not be exact, so it comes from at most this many clips.
_CLIPS_FOR_SCALE = 2000
# More ties in time than this suggest that several sequences were taken for one.
_MOST_TIED_SHARE = 0.25


class SequencePreparation(Preparation):
    """Calling it gives `PreparedSequences`, whose usual features are a sample's rows."""

    image_shape: tuple[int, ...] | None = None
    standardises: ClassVar[bool] = False

    @abstractmethod
    def _prepare(self, X: Sequences) -> PreparedSequences: ...

    def __call__(self, X: Any) -> PreparedSequences:
        X = as_sequences(X)
        prepared = self._prepare(X)
        if X.is_table:
            return prepared
        groups = None
        if X.group is not None:
            groups, _ = pd.factorize(pd.Series(X.group), sort=False, use_na_sentinel=False)
        return replace(prepared, groups=groups, names=X.names and list(X.names))

    def apply(self, function: RowMap, X: Any, model_name: str) -> Array:
        prepared: Any = self(X)
        return function(prepared)

    def apply_by_frame(self, function: RowMap, X: Any) -> list[Array]:
        """Return `function` of each frame, for each sequence of `X`."""
        data = replace(self(X), pooled=False)
        if data.steps is not None:
            raise InputError("Each row of this table is one frame already. Use transform alone.")
        each: list[Any] = [data.only(np.array([row])) for row in range(len(data.items))]
        return [function(sequence) for sequence in each]

    def on_features(self, function: RowMap) -> RowMap:
        return Chain(UsualFeatures(), function)

    def sample(self, X: Any, seed: int, merge: bool = True) -> Sample:
        data = self(X)
        return Sample.of(
            data.features, merge=False, seed=seed, sequences=data, image_shape=self.image_shape
        )


def sound_name(rate: int) -> str:
    """Return what stands for recordings where the report names columns."""
    return f"sound at {rate:,} Hz"


def _decision(domain: str, what: str, width: int) -> list[dict[str, Any]]:
    note = f"in order for the context future, and as {USUAL_FEATURES[domain]} for the rest"
    return [{"column": what, "kind": domain, "features": width, "note": note}]


@saved_as("ClipPreparation")
@dataclass(frozen=True, eq=False)
class ClipPreparation(SequencePreparation):
    """Each row is a recording at `rate`, or without a rate a series of `channels`."""

    rate: int | None
    channels: int
    scaler: MatrixPreparation | None = None
    origin: Array | None = None  # of channels so far from 0 that float32 would lose their changes

    @classmethod
    def fit(cls, X: Sequences) -> "ClipPreparation":
        rate = None if X.rate is None else checked_rate(X)
        some = X[:: 1 + len(X) // _CLIPS_FOR_SCALE]
        if rate:
            unscaled = cls(rate, channels=1)
        else:
            series = as_clips(some, sound=False)
            unscaled = cls(None, series[0].shape[1], origin=_origin(series))
        spaced = unscaled(some)
        first_step = spaced.items[0][0]
        if all((item == first_step).all() for item in spaced.items):
            raise InputError("The sequences are constant, so there is nothing to learn.")
        return replace(unscaled, scaler=MatrixPreparation.fit(spaced.features, scale=True))

    def _prepare(self, X: Sequences) -> PreparedSequences:
        if X.is_table or bool(X.rate and not self.rate):
            raise InputError(f"The model reads {self.decisions()[0]['column']}, and this is none.")
        items = as_waves(X) if self.rate else as_clips(X, False, self.origin)
        if self.rate:
            items = [resampled(wave, X.rate or self.rate, self.rate)[:, None] for wave in items]
            features = np.array([audio_summary(item[:, 0], self.rate) for item in items])
        elif counts := {item.shape[1] for item in items} - {self.channels}:
            raise InputError(
                f"A sequence has {counted(min(counts), 'channel')}, and should have "
                f"{self.channels:,}. Give each in the shape (time, channels)."
            )
        else:
            features = np.array([series_summary(item) for item in items], np.float64)
        features = dense(self.scaler(features)) if self.scaler else features
        return PreparedSequences(self._domain, items, features, rate=self.rate)

    @property
    def _domain(self) -> str:
        return "audio" if self.rate else "series"

    def decisions(self) -> list[dict[str, Any]]:
        what = sound_name(self.rate) if self.rate else f"series of {self.channels} channels"
        return _decision(self._domain, what, len(self.scaler.mean) if self.scaler else 0)


def _origin(series: list[Array]) -> Array | None:
    """Return a level for each channel that the first series has far from 0, and 0 for the others.

    It is saved, so it must be no row's value. It is the mean of all the series, rounded to a
    power of ten that is at least the channel's deviation.
    """
    first = series[0].astype(np.float64)
    deviations = np.maximum(first.std(axis=0), 1)
    is_far = np.abs(first[0]) > _FAR_DEVIATIONS * deviations
    if not is_far.any():
        return None
    alike = [each for each in series if each.shape[1] == first.shape[1]]  # others are refused later
    level = np.mean([each.mean(axis=0, dtype=np.float64) for each in alike], axis=0)
    unit = 10 ** np.ceil(np.log10(deviations))
    return np.round(level / unit) * unit * is_far


@saved_as("PatchPreparation")
@dataclass(frozen=True, eq=False)
class PatchPreparation(SequencePreparation):
    """Each row is an image."""

    image_shape: tuple[int, ...]

    def _prepare(self, X: Sequences) -> PreparedSequences:
        pixels = np.asarray(as_rows(np.asarray(X.data)))
        shape = self.image_shape
        if pixels.shape[1] != math.prod(shape) or not np.isfinite(pixels).all():
            raise InputError(f"The model reads images of the shape {shape}, without gaps.")
        images = pixels.reshape(len(pixels), *shape[:2], -1)
        if has_channels_first(shape):
            images = pixels.reshape(-1, *shape).transpose(0, 2, 3, 1)
        return PreparedSequences("images", list(images), pixels.astype(np.float32))

    def decisions(self) -> list[dict[str, Any]]:
        what = f"images of {' × '.join(map(str, self.image_shape))}"
        return _decision("images", what, math.prod(self.image_shape))


@saved_as("StepPreparation")
@dataclass(frozen=True, eq=False)
class StepPreparation(SequencePreparation):
    """Each row of a table is one step of a series."""

    table: TablePreparation
    time: str | None
    group: str | None
    rows_are_independent = False

    def _prepare(self, X: Sequences) -> PreparedSequences:
        if not X.is_table:
            raise InputError("The model reads a table with one row for each step of time.")
        values = self.table(X.data).astype(np.float32)
        data = _ordered("series", values, X._table, self.time or X.time, self.group or X.group)
        assert data.steps is not None
        features = np.concatenate([running_summary(item) for item in data.items])
        starts = np.cumsum([0, *map(len, data.items)])
        positions = starts[data.steps[:, 0]] + data.steps[:, 1]
        return replace(data, features=features[positions])

    def decisions(self) -> list[dict[str, Any]]:
        return self.table.decisions()


@saved_as("SentencePreparation")
@dataclass(frozen=True, eq=False)
class SentencePreparation(SequencePreparation):
    """Each row of a table holds a sentence. Only training needs their order."""

    text: str
    rarity: Array

    def _prepare(self, X: Sequences) -> PreparedSequences:
        if not X.is_table:
            raise InputError(
                f"The model reads sentences, or a table with the column {self.text!r}."
            )
        frame = X._table.frame
        name = X.text if find_column(frame, self.text) is None and X.text else self.text
        codes, text = cells.distinct_text(frame[require_column(frame, name, "The data")])
        parts = np.zeros((len(text), MOST_WORDS, _PARTS_PER_WORD), np.int16)
        for row, sentence in zip(parts, text, strict=True):
            words = re.findall(r"\w+|[^\w\s]", sentence.casefold())[:MOST_WORDS] or [""]
            row[: len(words)] = [_word_parts(word) for word in words]
        counts = word_counts(text, len(self.rarity)).multiply(self.rarity)
        data = _ordered("text", parts[codes], X._table, X.time, X.group)
        return replace(data, features=sp.csr_array(normalize(counts))[codes])

    def decisions(self) -> list[dict[str, Any]]:
        return _decision("text", self.text, len(self.rarity))


@lru_cache(1 << 16)
def _word_parts(word: str) -> tuple[int, ...]:
    """Hash the word, two prefixes and two suffixes, so that a new word resembles known ones."""
    parts = word, f"<{word[:3]}", f"<{word[:5]}", f"{word[-2:]}>", f"{word[-4:]}>"
    return tuple(1 + zlib.crc32(part.encode()) % (WORD_BUCKETS - 1) for part in parts)


def _ordered(
    domain: str, values: Array, table: Table, time: str | None, group: str | None
) -> PreparedSequences:
    """Split the rows' `values` into one item for each group, each in the order of time."""
    item = np.zeros(len(table), np.int64)
    if group is not None:
        group_column = table.frame[require_column(table.frame, group, "The data")]
        item = _sequence_numbers(group_column, group)
    moment = np.arange(len(table))
    if time is not None:
        time_column = table.frame[require_column(table.frame, time, "The data")]
        moment = read_times(time_column, table.conventions)
    order = np.lexsort((moment, item))
    tied = (np.diff(item[order]) == 0) & (np.diff(moment[order]) == 0)
    if tied.sum() > _MOST_TIED_SHARE * len(tied):
        raise InputError(
            in_lines(
                f"{tied.sum():,} rows repeat a value of {time!r} within one sequence. If the table "
                f"holds several sequences, fit with their column as {argument('group')}.",
                retry("To test an ordinary table on its later rows", time=None, forward=time),
            )
        )
    starts = np.append(0, np.bincount(item).cumsum()[:-1])
    steps = np.column_stack([item, order.argsort() - starts[item]])
    names = None
    if group is not None:
        names = [str(name) for name in group_column.iloc[order[starts]]]
    items = np.split(values[order], starts[1:])
    return PreparedSequences(
        domain, items, np.zeros((len(table), 0)), steps, np.arange(len(items)), names
    )


def _sequence_numbers(column: pd.Series, name: str) -> Array:
    """Return the number of each row's sequence, counted from 0."""
    numbers = group_numbers(column)
    if np.isnan(numbers).any():
        row = np.isnan(numbers).argmax()
        raise InputError(
            f"There is no {name!r} in {row_name(int(row))}, so its sequence is unknown."
        )
    return np.unique(numbers, return_inverse=True)[1]


def fit_sequence_preparation(X: Sequences, scale: bool | None) -> SequencePreparation:
    """Decide whether `X` holds images, clips, steps or sentences, and fit that preparation."""
    if not X.is_table:
        if X.holds_images:
            return PatchPreparation(np.shape(X.data)[1:])
        return ClipPreparation.fit(X)
    frame = X._table.frame
    keys = [require_column(frame, name, "The data") for name in (X.time, X.group) if name]
    text = X.text and require_column(frame, X.text, "The data")
    if text is not None:
        return _fit_sentences(frame, text, keys)
    table = TablePreparation.fit(X._table.without(keys), scale is None or scale)
    texts = [column.name for column in table.columns if column.kind == "text"]
    if X.time or not texts:
        if not X.time:
            _note_unused_dates(table)
        return StepPreparation(table, X.time, X.group)
    if len(texts) > 1:
        remedy = retry(f"Name one, such as {texts[0]!r}", text=texts[0])
        raise InputError(in_lines(f"Several columns hold text ({listing(texts)}).", remedy))
    return _fit_sentences(frame, texts[0], keys)


def _note_unused_dates(table: TablePreparation) -> None:
    dates = [column.name for column in table.columns if column.kind == "date"]
    if dates:
        remedy = rerun(f"To sort them by {dates[0]!r}", time=dates[0])
        notify(Code.ROW_ORDER, in_lines("The rows are taken in their own order.", remedy), dates[0])


def _fit_sentences(frame: pd.DataFrame, text: Any, keys: list[Any]) -> SentencePreparation:
    """Fit on the column `text`. `keys` are the columns of times and groups."""
    others = [name for name in frame if name not in (text, *keys)]
    if others:
        notify(
            Code.COLUMN_LEFT_OUT,
            f"Only the sentences in {text!r} are learned from, and not {listing(others)}. For a "
            f"series, name its order with {argument('time')}.",
            str(others[0]) if len(others) == 1 else None,
        )
    _, sentences = cells.distinct_text(frame[text])
    return SentencePreparation(str(text), word_rarity(word_counts(sentences, _COUNT_BUCKETS)))
