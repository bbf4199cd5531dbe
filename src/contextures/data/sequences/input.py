"""Sequences: recordings, series, patches of images, the steps of a long table, and sentences."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler

from contextures.contexts import Future
from contextures.contexts.future import USUAL_STEPS
from contextures.core.context import Context
from contextures.core.sample import Sample
from contextures.core.sequences import USUAL_FEATURES, PreparedSequences
from contextures.data.columns.table import Table, require_column
from contextures.data.dataset import Dataset
from contextures.data.files.data_file import DataFile
from contextures.data.input import HoldOut, Input
from contextures.data.matrix.input import MatrixInput
from contextures.data.preparation import Preparation
from contextures.data.sequences.audio import AUDIO_SUFFIXES, read_recordings, recording_chunks
from contextures.data.sequences.preparation import fit_sequence_preparation
from contextures.data.sequences.sequences import Sequences, as_clips, as_sequences
from contextures.data.signals.series_features import SeriesFeatures
from contextures.data.signals.summaries import audio_course
from contextures.data.source import FolderSource
from contextures.data.table.input import TableInput
from contextures.data.timeline import kept_apart
from contextures.data.views import RowView, Sound
from contextures.runtime.errors import InputError, argument
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array, Matrix


class SequenceInput(Input):
    """`Future` reads the sequences in order. All else works on their usual features."""

    def __init__(self, X: Any, groups: Any = None) -> None:
        self.rows: Sequences = as_sequences(X, groups)

    def preparation(self, scale: bool | None) -> Preparation:
        return fit_sequence_preparation(self.rows, scale)

    def with_unlabelled(self, more: Any) -> Input:
        raise InputError("Put unlabelled sequences in X, with None for their labels.")

    def plain_part(self, rows: Array) -> Input:
        """A step's usual features depend on the steps before it, so a table is prepared whole."""
        if self.rows.is_table:
            return MatrixInput(self.preparation(None)(self.rows).features[rows])
        part = SequenceInput(self.rows[rows])
        return MatrixInput(part.preparation(None)(part.rows).features)

    def model_contexts(self, sample: Sample) -> list[Context]:
        return [Future()]

    def candidate_contexts(self, sample: Sample) -> list[Context]:
        """Return horizons of up to twice the usual one."""
        furthest = 2 * USUAL_STEPS[_prepared(sample).domain]
        return [Future(int(steps)) for steps in Future.sweep if steps <= furthest]

    def safe_contexts(self, sample: Sample) -> list[Context]:
        return []

    def network_spec(self) -> str:
        return "future"

    def needs_network(self) -> bool:
        return True

    def has_few_components(self) -> bool:
        return self.rows.holds_series  # a series has few channels

    def hold_out(self, sample: Sample, labelled: Array, groups: Array | None) -> HoldOut:
        return HoldOut(*kept_apart(_prepared(sample), labelled, groups))

    def series_features(self, sample: Sample) -> SeriesFeatures | None:
        data = _prepared(sample)
        are_whole_series = data.steps is None and data.domain in ("audio", "series")
        return SeriesFeatures() if are_whole_series else None

    def baseline_features(self, sample: Sample) -> str:
        return USUAL_FEATURES[_prepared(sample).domain]

    def model_input(self, sample: Sample, rows: Array) -> PreparedSequences:
        return _prepared(sample).only(rows)

    def practice_rows(self, sample: Sample, rows: Array) -> tuple[Matrix, Array]:
        data = _prepared(sample)
        if not data.rate:
            return super().practice_rows(sample, rows)
        # Every horizon keeps a sound's mean spectrum, so they are told apart by its course.
        courses = [audio_course(data.items[row][:, 0], data.rate) for row in rows]
        features = StandardScaler().fit_transform(courses)
        return features, np.arange(features.shape[1])

    def views(self, rows: Array) -> list[RowView]:
        chosen = self.rows[rows]
        if chosen.is_table:
            return TableInput(chosen._table).views(np.arange(len(rows)))
        if chosen.holds_images:
            return [RowView(image=image) for image in chosen.data]
        clips = as_clips(chosen, sound=bool(chosen.rate))
        if chosen.rate:
            return [RowView(sound=Sound(clip.mean(axis=1), chosen.rate)) for clip in clips]
        return [RowView(series=clip) for clip in clips]

    def own_groups(self, sample: Sample) -> Array | None:
        data = _prepared(sample)
        if data.groups is None or data.steps is None:
            return data.groups
        return data.groups[data.steps[:, 0]]


def _prepared(sample: Sample) -> PreparedSequences:
    assert sample.sequences is not None
    return sample.sequences


class RecordingFolder(FolderSource):
    holds = "recordings"
    suffixes = AUDIO_SUFFIXES

    def suits(self, preparation: Preparation) -> bool:
        return bool(getattr(preparation, "rate", None))

    def read_all(self) -> tuple[Any, list[str]]:
        recordings = read_recordings(self.path, self.files)
        return recordings, list(recordings.names or ())

    def read_some(self, preparation: Any) -> Iterator[tuple[Any, list[str]]]:
        for recordings in recording_chunks(self.path, self.files, preparation.rate):
            yield recordings, list(recordings.names or ())


def in_order(dataset: Dataset, data: DataFile, group: str | None, asked: bool | None) -> Any:
    """Return a file's rows, as `Sequences` if they, the file's options or the contexts ask for it.

    `asked` says whether a context reads sequences, and is None if the user named no context.
    """
    X = dataset.X
    if data.text and isinstance(X, Table):
        require_column(X.frame, data.text, "The data")
    if not (isinstance(X, Sequences) or asked or data.time):
        return X
    time = argument("time")
    if data.time and asked is False:
        raise InputError(
            f"{time} is for the context future. Add that context, or to test on later rows use "
            f"{argument('forward')} instead."
        )
    if not isinstance(X, Table):
        if data.time or data.text:
            raise InputError(f"{time} and {argument('text')} name columns, and this is no table.")
        return as_sequences(X, dataset.groups(group))
    if X.embedded:
        raise InputError(f"{argument('model')} does not go with future or {time}. Run embed first.")
    if data.time and asked is None:
        notify(
            Code.ROW_ORDER,
            f"With {time}, the rows are steps of a sequence, and a network learns from their "
            f"order. To test an ordinary table on its later rows, use {argument('forward')}.",
            data.time,
        )
    if data.time and data.time == data.id and dataset.ids is not None:
        X = X.with_column(data.time, dataset.ids)
    if group:
        X = X.with_column(group, dataset.named[group].cells.to_numpy())
    return Sequences(X, time=data.time, group=group, text=data.text)
