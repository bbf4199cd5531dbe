"""The embedders of the known models. In a saved model, one pins all that shapes a vector."""

import threading
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from contextures.data.columns.embedded import Embedder
from contextures.data.images.reading import coloured_image
from contextures.data.pretrained.vectors import Found, note_cut, note_unreadable, stored_vectors
from contextures.data.sequences.audio import read_wave
from contextures.data.sequences.showing import Sound
from contextures.data.signals.resampling import resampled
from contextures.pretrained.catalogue import KnownModel
from contextures.pretrained.runtime import FLOAT, fastest_precision
from contextures.runtime.progress import stage
from contextures.runtime.resources import blocks, current, parallel, using
from contextures.runtime.types import Array
from contextures.store.registry import saved_as
from contextures.store.vector_cache import Entry

# So many are embedded between writes to the cache: some seconds' work, and all that a kill loses.
_CHARACTERS_AT_ONCE = 100_000
_LEAST_CHARACTERS = 20  # that a text counts for
_FILES_FOR_EACH_THREAD = 16
_OPENING = threading.Lock()  # threads that start together would each load the model


@dataclass(frozen=True, eq=False)
class KnownEmbedder(Embedder):
    """If it `is_as_published`, its vectors are those of the model's own library.

    Otherwise they have unit length, and may be made in a faster `precision`.
    """

    model: KnownModel
    precision: str
    is_as_published: bool

    @property
    def name(self) -> str:
        return self.model.name

    def reads(self) -> str:
        return self.model.reads

    def carrying(self) -> Self:
        return replace(self, model=self.model.carrying())

    def _entries(self, items: list[Any]) -> list[Entry | None]:
        is_text = self.model.reads == "text"
        return stored_vectors(repr(self).encode(), items, is_text, self._run_with_progress)

    def _run_with_progress(self, items: list[Any]) -> Iterator[Found]:
        self.model.fetch()
        with using(), stage(f"Running {self.name}", len(items)) as advance:
            for found in self._run(items):
                yield found
                for _ in found:
                    advance()

    @abstractmethod
    def _run(self, items: list[Any]) -> Iterator[Found]: ...


@saved_as("TextEmbedder")
@dataclass(frozen=True, eq=False)
class TextEmbedder(KnownEmbedder):
    """A text's vector is the mean of the last layer.

    Unless that is to be as published, a long text is read whole, in pieces, and the means of the
    model's middle layers follow.
    """

    files = False

    @property
    def layers(self) -> tuple[int, ...]:
        """The numbers of those middle layers, from 1."""
        return () if self.is_as_published else self.model.middle_layers

    def split(self, vectors: Array) -> tuple[Array, Array]:
        width = vectors.shape[1] // (1 + len(self.layers))
        return vectors[:, :width], vectors[:, width:]

    def __call__(self, inputs: list[Any]) -> Array:
        codes, texts = pd.factorize(pd.Series(inputs, dtype=object))
        entries = [entry for entry in self._entries(list(texts)) if entry]
        note_cut(sum(entry.truncated for entry in entries), f"{self.model.most_tokens:,} tokens")
        return np.stack([entry.vector for entry in entries])[codes]

    def _run(self, items: list[Any]) -> Iterator[Found]:
        from contextures.pretrained.texts import text_network  # a warm cache needs no runtime

        with _OPENING:
            network = text_network(self.model, self.precision)
        for rows in _of_like_lengths(items):
            texts = [items[row] for row in rows]
            yield dict(zip(rows.tolist(), self.entries_by(network, texts), strict=True))

    def entries_by(self, network: Any, texts: list[str]) -> list[Entry]:
        """Embed with this model's `TextNetwork`, which may have been tuned."""
        cutter = network.tokens
        tokens = cutter.of(texts)
        if self.is_as_published:
            pieces = [[cutter.first_piece(each)] for each in tokens]
        else:
            pieces = [cutter.pieces(each) for each in tokens]
        means = network.means(pieces)[:, [-1, *(layer - 1 for layer in self.layers)]]
        if self.model.normalises or not self.is_as_published:
            means /= np.linalg.norm(means, axis=2, keepdims=True)
        are_cut = [self.is_as_published and len(each) > cutter.most_inside for each in tokens]
        return [Entry(mean.ravel(), is_cut) for mean, is_cut in zip(means, are_cut, strict=True)]


def _of_like_lengths(texts: list[str]) -> list[Array]:
    """Cut the texts' places into blocks. Those of like lengths fill batches without padding."""
    lengths = np.array([max(len(text), _LEAST_CHARACTERS) for text in texts])
    order = np.argsort(lengths, kind="stable")
    numbers = np.cumsum(lengths[order]) // (_CHARACTERS_AT_ONCE * current().threads)
    return np.split(order, np.flatnonzero(np.diff(numbers)) + 1)


@dataclass(frozen=True, eq=False)
class FileEmbedder(KnownEmbedder):
    """Each input goes through the network alone. A file that cannot be read gets NaN."""

    files = True

    def __call__(self, inputs: list[Any]) -> Array:
        entries = self._entries(inputs)
        known = next(filter(None, entries), None)
        gap = np.full(len(known.vector) if known else self._network().width, np.nan, np.float32)
        vectors = np.stack([entry.vector if entry else gap for entry in entries])
        note_unreadable(inputs, vectors)
        return vectors

    def _run(self, items: list[Any]) -> Iterator[Found]:
        network = self._network()

        def entry_of(item: Any) -> Entry | None:
            vector = self._vector(network, item)
            if vector is None:
                return None
            length = 1 if self.is_as_published else np.linalg.norm(vector)
            return Entry(vector / length, truncated=False)

        for at in blocks(len(items), _FILES_FOR_EACH_THREAD * current().threads):
            entries = enumerate(parallel(entry_of, items[at]), at.start)
            yield {row: entry for row, entry in entries if entry}

    @abstractmethod
    def _network(self) -> Any: ...

    @abstractmethod
    def _vector(self, network: Any, item: Any) -> Array | None: ...


@saved_as("PhotoEmbedder")
@dataclass(frozen=True, eq=False)
class PhotoEmbedder(FileEmbedder):
    """It takes paths, Pillow images and arrays."""

    def _network(self) -> Any:
        from contextures.pretrained.photos import photo_network

        with _OPENING:
            return photo_network(self.model, self.precision)

    def _vector(self, network: Any, item: Path | Array) -> Array | None:
        # A JPEG decodes many times as fast at a fraction of its size.
        least_side = None if self.is_as_published else 2 * network.shorter_side
        image = coloured_image(item, least_side=least_side)
        return None if image is None else network.vector(image)


@saved_as("RecordingEmbedder")
@dataclass(frozen=True, eq=False)
class RecordingEmbedder(FileEmbedder):
    """It takes paths, and each `Sound` that holds samples. A long recording is read whole."""

    def _network(self) -> Any:
        from contextures.pretrained.recordings import recording_network

        with _OPENING:
            return recording_network(self.model, self.precision)

    def _vector(self, network: Any, item: Path | Sound) -> Array | None:
        sound = item if isinstance(item, Sound) else Sound(item)
        if not isinstance(sound.source, Path):
            return network.vector(resampled(sound.source, sound.rate, network.rate))
        wave = read_wave(sound.source, network.rate)
        return None if isinstance(wave, str) else network.vector(wave)


def fastest_embedder(model: KnownModel) -> KnownEmbedder:
    """Return the embedder that `auto` uses."""
    return _EMBEDDERS[model.reads](model, fastest_precision(), is_as_published=False)


def published_embedder(model: KnownModel) -> KnownEmbedder:
    """Return the embedder of a model that the user has named."""
    return _EMBEDDERS[model.reads](model, FLOAT, is_as_published=True)


_EMBEDDERS: dict[str, type[KnownEmbedder]] = {
    "text": TextEmbedder,
    "images": PhotoEmbedder,
    "recordings": RecordingEmbedder,
}
