"""Sequences: recordings, series, patches of images, the steps of a long table, and sentences."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from contextures.contexts import Future
from contextures.contexts.future import USUAL_STEPS
from contextures.core.context import Context
from contextures.core.sample import Sample
from contextures.core.sequences import PreparedSequences
from contextures.data.columns.table import Table, require_column
from contextures.data.dataset import Dataset
from contextures.data.default_contexts import Purpose, for_plain_rows
from contextures.data.files.data_file import DataFile
from contextures.data.images.showing import ShownImage
from contextures.data.input import HoldOut, Input, NetworkUse
from contextures.data.matrix.input import MatrixInput
from contextures.data.preparation import Preparation
from contextures.data.sequences.audio import AUDIO_SUFFIXES, read_recordings, recording_chunks
from contextures.data.sequences.preparation import fit_sequence_preparation
from contextures.data.sequences.recordings import RecordingPreparation, Recordings
from contextures.data.sequences.sequences import Sequences, as_clips, as_sequences
from contextures.data.sequences.showing import Sound
from contextures.data.signals.showing import Curves
from contextures.data.source import MediaFolder
from contextures.data.table.input import TableInput
from contextures.data.timeline import kept_apart
from contextures.data.views import RowView
from contextures.runtime.advice import (
    in_lines,
    rerun,
    retry,
)
from contextures.runtime.errors import InputError, argument
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array

_TO_TEST_LATER = "To test an ordinary table on its later rows instead"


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

    def contexts(self, sample: Sample, purpose: Purpose) -> list[Context]:
        """Horizons of up to twice the usual one are ranked."""
        if purpose is not Purpose.RANKING:
            return [Future()] if purpose is Purpose.MODEL else []
        furthest = 2 * USUAL_STEPS[_prepared(sample).domain]
        return [Future(int(steps)) for steps in Future.sweep if steps <= furthest]

    def network_use(self) -> NetworkUse:
        """A series has few channels, and so few components."""
        return NetworkUse("future", is_needed=True, has_few_components=self.rows.holds_series)

    def hold_out(self, sample: Sample, labelled: Array, groups: Array | None) -> HoldOut:
        return HoldOut(*kept_apart(_prepared(sample), labelled, groups))

    def views(self, rows: Array) -> list[RowView]:
        chosen = self.rows[rows]
        if chosen.is_table:
            return TableInput(chosen._table).views(np.arange(len(rows)))
        if chosen.holds_images:
            return [RowView(shown=ShownImage(image)) for image in chosen.data]
        clips = as_clips(chosen, sound=bool(chosen.rate))
        if chosen.rate:
            return [RowView(shown=Sound(clip.mean(axis=1), chosen.rate)) for clip in clips]
        return [RowView(shown=Curves(clip)) for clip in clips]


class RecordingInput(SequenceInput):
    """Recordings with a pretrained model. Contexts work on its vectors, so no network is needed."""

    rows: Recordings

    def total_rows(self) -> int:
        return self.listed().total_rows()

    def positions(self, rows: Array) -> Array:
        return self.listed().positions(rows)

    def n_labels_left_out(self) -> int:
        return self.listed().n_labels_left_out()

    def listed(self) -> TableInput:
        return TableInput(self.rows.listed)

    def preparation(self, scale: bool | None) -> Preparation:
        return RecordingPreparation.fit(self.rows)

    def plain_part(self, rows: Array) -> Input:
        return self.listed().part(rows)

    def contexts(self, sample: Sample, purpose: Purpose) -> list[Context]:
        return for_plain_rows(sample, purpose)

    def network_use(self) -> NetworkUse:
        return NetworkUse()


def _prepared(sample: Sample) -> PreparedSequences:
    assert sample.sequences is not None
    return sample.sequences


class RecordingFolder(MediaFolder):
    holds = "recordings"
    suffixes = AUDIO_SUFFIXES

    @staticmethod
    def shown(file: Path) -> Sound:
        return Sound(file)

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
            in_lines(
                f"{time} is for the context future.",
                retry("To learn from the rows' order", contexts=["future"]),
                retry(_TO_TEST_LATER, time=None, forward=data.time),
            )
        )
    if not isinstance(X, Table):
        if data.time or data.text:
            raise InputError(f"{time} and {argument('text')} name columns, and this is no table.")
        return as_sequences(X, dataset.groups(group))
    if X.embedders:
        raise InputError(f"{argument('model')} does not go with future or {time}. Run embed first.")
    if data.time and asked is None:
        notify(
            Code.ROW_ORDER,
            in_lines(
                f"With {time}, the rows are steps of a sequence, and a network learns from their "
                "order.",
                rerun(_TO_TEST_LATER, time=None, forward=data.time),
            ),
            data.time,
        )
    if data.time and data.time == data.id and dataset.ids is not None:
        X = X.with_column(data.time, dataset.ids)
    if group:
        X = X.with_column(group, dataset.named[group].cells.to_numpy())
    return Sequences(X, time=data.time, group=group, text=data.text)
