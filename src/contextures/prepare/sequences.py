"""Sequences as a user gives them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from contextures.prepare.rows import as_table
from contextures.prepare.table import Table
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array


@dataclass(frozen=True, eq=False)
class Sequences:
    """Marks `data` as ordered, and says how. `Future` does so itself where nothing need be said.

    Args:
        data: an array of shape (sequences, time, channels) or a list of arrays of shape (time,
            channels), with one row of output for each. Or a table with one row for each step of
            time or each sentence, or a list of sentences.
        rate: samples a second, which marks the sequences as audio. Channels are averaged.
        time: the table's column that orders its rows. By default they are in order.
        group: the table's column that tells its sequences apart; or a label, such as the
            speaker, for each sequence.
        text: the table's column of sentences. By default, its only column of free text.
        images: whether an array of three dimensions holds grey images. By default, bytes do.
        names: what to call each sequence in a message.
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
        if self._is_table:
            if not isinstance(self.group, Hashable):
                raise InputError("For a table, group is the name of one of its columns.")
            return
        if self.group is not None and len(self.group) != len(self):
            raise InputError(f"group needs a label for each of the {len(self):,} sequences.")
        if self.names is not None:
            object.__setattr__(self, "names", list(self.names))
        if isinstance(next((item for item in self.data if pd.isna(item) is not True), 0), str):
            table = pd.DataFrame({"text": list(self.data)})
            if self.group is not None:
                table["group"] = list(self.group)
                object.__setattr__(self, "group", "group")
            object.__setattr__(self, "data", table)
            object.__setattr__(self, "text", "text")

    @property
    def _is_table(self) -> bool:
        return isinstance(self.data, pd.DataFrame | Table)

    @property
    def _table(self) -> Table:
        return self.data if isinstance(self.data, Table) else Table(self.data)

    @property
    def _holds_images(self) -> bool:
        if self.images is not None or not isinstance(self.data, np.ndarray):
            return bool(self.images)
        return self.data.ndim == 4 or (self.data.ndim == 3 and self.data.dtype == np.uint8)

    @property
    def _holds_series(self) -> bool:
        return bool(self.time) if self._is_table else not (self.rate or self._holds_images)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), 1

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, rows: Any) -> "Sequences":
        chosen = np.atleast_1d(np.arange(len(self))[rows])
        if self._is_table:
            return replace(self, data=getattr(self.data, "iloc", self.data)[chosen])

        def some(values: Any) -> Any:
            if isinstance(values, np.ndarray | pd.Series):
                return np.asarray(values)[chosen]
            return values and [values[i] for i in chosen]

        return replace(self, data=some(self.data), group=some(self.group), names=some(self.names))


def as_sequences(X: Any, groups: Any = None) -> Sequences:
    if not isinstance(X, Sequences):
        table = as_table(X)
        X = Sequences(table if table is not None and table.named else X)
    return X if groups is None or X._is_table or X.group is not None else replace(X, group=groups)


def as_clips(X: Sequences, sound: bool, origin: Array | None = None) -> list[Array]:
    """Each sequence as floats of shape (time, channels), with gaps filled from the step before.

    Sound may be PCM, or have its channels first. A series loses its `origin` before it is rounded.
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
        if not np.isfinite(clip).all():
            clip = pd.DataFrame(np.where(np.isinf(clip), np.nan, clip)).ffill().bfill().to_numpy()
            if np.isnan(clip).any():
                raise InputError(f"{name} has a channel without any finite value.")
        clips.append(clip)
    return clips
