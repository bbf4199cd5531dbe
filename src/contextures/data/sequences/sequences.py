"""Sequences as a user gives them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from contextures.data.columns.table import Table
from contextures.data.forms import as_table
from contextures.runtime.checks import check_count
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array

# The range of sampling rates that is accepted, in Hz.
_LOWEST_RATE = 1000
_HIGHEST_RATE = 384_000


@dataclass(frozen=True, eq=False)
class Sequences:
    """Ordered data, with a description of its order.

    `Future` wraps plain data by itself. Use this class to give a sampling rate, a column of
    times, or groups.

    Parameters
    ----------
    data : array, list or table
        An array of shape (sequences, time, channels), a list of arrays of shape (time, channels),
        or an array of images, with one row of output for each sequence or image. Or a table with
        one row for each step of time or each sentence, or a list of sentences.
    rate : int, optional
        Samples a second. A rate marks the sequences as audio, whose channels are averaged.
    time : str, optional
        The table's column that orders its rows. By default the rows are already in order.
    group : str or array of shape (sequences,), optional
        For a table, the column that tells its sequences apart. Otherwise a label, such as the
        speaker, for each sequence.
    text : str, optional
        The table's column of sentences. By default, its only column of free text.
    images : bool, optional
        Whether an array holds images. By default it does if it has four dimensions, or three
        dimensions and the type uint8.
    names : sequence of str, optional
        What to call each sequence in a message.

    Examples
    --------
    Three recordings of different lengths, by two speakers:

    >>> import numpy as np
    >>> from contextures import Sequences
    >>> waves = [np.sin(np.arange(length)) for length in (8000, 12000, 16000)]
    >>> recordings = Sequences(waves, rate=16_000, group=["Ada", "Ada", "Bo"])
    >>> len(recordings)
    3
    >>> recordings[1:].group
    ['Ada', 'Bo']

    A table with one row for each step of two series:

    >>> import pandas as pd
    >>> table = pd.DataFrame({"pump": list("aabb"), "hour": [0, 1, 0, 1], "flow": [3, 4, 7, 6]})
    >>> len(Sequences(table, time="hour", group="pump"))
    4
    """

    data: Any
    rate: int | None = None
    time: str | None = None
    group: Any = None
    text: str | None = None
    images: bool | None = None
    names: Sequence[str] | None = None
    ndim = 2

    def __post_init__(self) -> None:
        if sp.issparse(self.data) or not hasattr(self.data, "__len__") or not len(self.data):
            raise InputError("Sequences need a dense array, a list or a table that is not empty.")
        if hasattr(self.data, "schema"):  # polars, Arrow and their kin
            object.__setattr__(self, "data", as_table(self.data))
        if self.is_table:
            if not isinstance(self.group, Hashable):
                raise InputError("For a table, group is the name of one of its columns.")
            return
        if self.group is not None and len(self.group) != len(self):
            raise InputError(f"group needs a label for each of the {len(self):,} sequences.")
        if self.names is not None:
            object.__setattr__(self, "names", list(self.names))
        first_item = next((item for item in self.data if pd.isna(item) is not True), None)
        if isinstance(first_item, str):
            self._put_sentences_in_table()

    def _put_sentences_in_table(self) -> None:
        table = pd.DataFrame({"text": list(self.data)})
        if self.group is not None:
            table["group"] = list(self.group)
            object.__setattr__(self, "group", "group")
        object.__setattr__(self, "data", table)
        object.__setattr__(self, "text", "text")

    @property
    def is_table(self) -> bool:
        return isinstance(self.data, pd.DataFrame | Table)

    @property
    def _table(self) -> Table:
        return self.data if isinstance(self.data, Table) else Table(self.data)

    @property
    def holds_images(self) -> bool:
        if self.images is not None or not isinstance(self.data, np.ndarray):
            return bool(self.images)
        return self.data.ndim == 4 or (self.data.ndim == 3 and self.data.dtype == np.uint8)

    @property
    def holds_series(self) -> bool:
        if self.is_table:
            return bool(self.time)
        return not self.rate and not self.holds_images

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), 1

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, rows: Any) -> "Sequences":
        chosen = np.atleast_1d(np.arange(len(self))[rows])
        if self.is_table:
            return replace(self, data=getattr(self.data, "iloc", self.data)[chosen])

        def some(values: Any) -> Any:
            if isinstance(values, np.ndarray | pd.Series):
                return np.asarray(values)[chosen]
            return values and [values[i] for i in chosen]

        return replace(self, data=some(self.data), group=some(self.group), names=some(self.names))


def as_sequences(X: Any, groups: Any = None) -> Sequences:
    """Wrap `X` as sequences. `groups` applies unless `X` is a table or has groups already."""
    if not isinstance(X, Sequences):
        table = as_table(X)
        X = Sequences(table if table is not None and table.named else X)
    if groups is None or X.is_table or X.group is not None:
        return X
    return replace(X, group=groups)


def as_clips(X: Sequences, sound: bool, origin: Array | None = None) -> list[Array]:
    """Return each sequence as float32 of shape (time, channels), with its gaps filled.

    Sound may be PCM, or have its channels first. `origin` is subtracted from a series before it
    is rounded to float32.
    """
    clips = []
    for number, item in enumerate(X.data):
        name = repr(X.names[number]) if X.names else f"Sequence {number:,} (from 0)"
        clip = np.asarray(item)
        if clip.dtype.kind not in "biuf" or clip.ndim not in (1, 2) or not clip.size:
            raise InputError(f"{name} must hold numbers, in the shape (time, channels).")
        clip = clip.reshape(len(clip), -1)
        if sound and len(clip) < clip.shape[1]:
            clip = clip.T
        if sound and clip.dtype in (np.int16, np.int32):
            clip = clip / -float(np.iinfo(clip.dtype).min)
        if origin is not None and len(origin) == clip.shape[1]:
            clip = clip - origin
        clip = clip.astype(np.float32, copy=False)
        clips.append(_without_gaps(clip, name))
    return clips


def checked_rate(X: Sequences) -> int:
    return check_count("rate", X.rate, _LOWEST_RATE, _HIGHEST_RATE)


def as_waves(X: Sequences) -> list[Array]:
    """Return each recording in mono, as float32 of shape (time,)."""
    clips = as_clips(X, sound=True)
    return [clip[:, 0] if clip.shape[1] == 1 else clip.mean(axis=1) for clip in clips]


def _without_gaps(clip: Array, name: str) -> Array:
    """Fill each gap from the step before it, or from the step after it at the clip's start."""
    if np.isfinite(clip).all():
        return clip
    steps = pd.DataFrame(np.where(np.isinf(clip), np.nan, clip))
    filled = steps.ffill().bfill().to_numpy()
    if np.isnan(filled).any():
        raise InputError(f"{name} has a channel without any finite value.")
    return filled
