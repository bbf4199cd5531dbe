"""Recordings that a pretrained model reads. Its vectors take the place of the usual features."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from contextures.core.sequences import PreparedSequences
from contextures.data.columns.embedded import Embedder, Vectors
from contextures.data.columns.table import Table
from contextures.data.sequences.preparation import ClipPreparation, SequencePreparation, sound_name
from contextures.data.sequences.sequences import Sequences, as_waves, checked_rate
from contextures.data.sequences.showing import Sound
from contextures.runtime.types import Array
from contextures.store.registry import saved_as


@dataclass(frozen=True, eq=False)
class Recordings(Sequences):
    """`listed` has a row for each recording, and is fetched, cut and embedded as any table is."""

    listed: Table = field(kw_only=True)

    @classmethod
    def of(cls, X: Sequences, embedder: Embedder) -> "Recordings":
        rate = checked_rate(X)
        name = sound_name(rate)
        sounds = np.array([Sound(wave, rate) for wave in as_waves(X)], object)
        frame = pd.DataFrame({name: np.arange(len(X))})
        listed = Table(frame, named=False, embedders={name: embedder}, media=sounds)
        return cls(X.data, rate, group=X.group, names=X.names, listed=listed)

    def __getitem__(self, rows: Any) -> "Recordings":
        some: Any = super().__getitem__(rows)
        return replace(some, listed=self.listed[np.atleast_1d(np.arange(len(self))[rows])])

    def as_listed_in(self, table: Table) -> Sequences:
        """Follow what has become of the list, which may have lost its model or some rows."""
        if not table.embedders:
            return self.without_model()
        some = self[table.drawn.positions] if table.drawn and len(table) < len(self) else self
        return replace(some, listed=table)

    def without_model(self) -> Sequences:
        return Sequences(self.data, self.rate, group=self.group, names=self.names)


@saved_as("RecordingPreparation")
@dataclass(frozen=True, eq=False)
class RecordingPreparation(SequencePreparation):
    """The `vectors` give the features. The sound stays beside them, for the learners of MFCCs."""

    clips: ClipPreparation
    vectors: Vectors

    @classmethod
    def fit(cls, X: Recordings) -> "RecordingPreparation":
        """`X` has been embedded."""
        ((name, embedded),) = X.listed.embedded.items()
        return cls(ClipPreparation.fit(X), Vectors.fit(name, X.listed.frame[name], embedded))

    @property
    def rate(self) -> int:
        assert self.clips.rate
        return self.clips.rate

    @property
    def _embedder(self) -> Embedder:
        assert self.vectors.embedder
        return self.vectors.embedder

    def _prepare(self, X: Sequences) -> PreparedSequences:
        prepared = self.clips._prepare(X)
        features = self.vectors.scaled(self._vectors_of(X, prepared.items))
        return replace(prepared, features=features, is_embedded=True)

    def _vectors_of(self, X: Sequences, clips: list[Array]) -> Array:
        """The model hears every sound at the fit's rate, and so no band that training lacked."""
        if isinstance(X, Recordings) and self.vectors.name in X.listed.embedded:
            return X.listed.embedded[self.vectors.name].vectors
        return self._embedder([Sound(clip[:, 0], self.rate) for clip in clips])

    def decisions(self) -> list[dict[str, Any]]:
        (of_clips,) = self.clips.decisions()
        note = f"{self.vectors.note}, and MFCCs for the blend"
        changes = {"features": self.vectors.width, "note": note, "model": self._embedder.name}
        return [of_clips | changes]
