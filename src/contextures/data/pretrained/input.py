"""Texts, images and recordings that a pretrained model turns into a column of vectors."""

import hashlib
import json
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from contextures.data.columns.base import Conventions
from contextures.data.columns.embedded import Embedded, Embedder
from contextures.data.columns.ngrams import count_words
from contextures.data.columns.table import Table, id_text, require_column
from contextures.data.dataset import Dataset, Wanted
from contextures.data.files.data_file import DataFile
from contextures.data.files.folders import path_names
from contextures.data.files.tables import table_chunks
from contextures.data.source import Chunk, FolderSource, Reader, Source
from contextures.data.table.input import TableFile
from contextures.runtime.errors import InputError, argument, listing
from contextures.runtime.notices import Code, Notice, announce, holding, notify
from contextures.runtime.progress import listening, stage
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array
from contextures.store.atomic import new_file
from contextures.store.checkpoints import claim

# The inputs in one checkpoint: some seconds of work on a CPU.
_CHUNK_TEXTS = 2048
_CHUNK_FILES = 64
# The rows that are embedded before their vectors are written out.
_WRITTEN_TEXTS = 50_000
_WRITTEN_FILES = 4096
_ROWS_TO_JUDGE_COLUMNS = 2000
_WORDS_IN_A_SENTENCE = 3
#: The column that a folder's vectors are in.
_FILE_COLUMN = "file"


def sentence_columns(frame: pd.DataFrame) -> list[Any]:
    """Return the columns that hold sentences, or all columns if none does."""
    texts = frame[:_ROWS_TO_JUDGE_COLUMNS].select_dtypes(["object", "string"]).astype(str)
    texts = texts.astype("string[pyarrow]").fillna("")
    worded = [
        name
        for name in texts
        if count_words(texts[name].str.strip()).mean() >= _WORDS_IN_A_SENTENCE
    ]
    return worded or list(frame.columns)


@dataclass(frozen=True)
class Checkpointed:
    """Embeds a chunk at a time, and keeps each in `folder` under a digest of its inputs."""

    embedder: Embedder
    folder: Path
    resume: bool

    def __call__(self, inputs: list[Any]) -> Array:
        chunks = blocks(len(inputs), _CHUNK_FILES if self.embedder.files else _CHUNK_TEXTS)
        vectors = []
        with stage("Embedding", len(chunks)) as advance, listening(None):
            for at in chunks:
                vectors.append(self._chunk(inputs[at]))
                advance()
        return np.concatenate(vectors)

    def _chunk(self, inputs: list[Any]) -> Array:
        path = self.folder / f"{self._digest(inputs)}.npz"
        claim(path)
        if self.resume:
            with suppress(OSError, KeyError, ValueError, zipfile.BadZipFile), np.load(path) as kept:
                vectors = kept["Z"]
                for fields in json.loads(kept["notices"].item()):
                    announce(Notice(**{**fields, "code": Code(fields["code"])}))
                return vectors
        with holding() as notices:
            vectors = self.embedder(inputs)
        with new_file(path) as draft:
            np.savez(draft, Z=vectors, notices=json.dumps([asdict(each) for each in notices]))
        for notice in notices:
            announce(notice)
        return vectors

    def _digest(self, inputs: list[Any]) -> str:
        stats = [item.stat() for item in inputs if isinstance(item, Path) and item.is_file()]
        versions = [(stat.st_size, stat.st_mtime_ns) for stat in stats]
        about = [self.embedder.identity(), inputs, versions]
        return hashlib.sha256(repr(about).encode()).hexdigest()[:24]


#: Turns texts or paths into vectors.
Embed = Callable[[list[Any]], Array]


class EmbeddedSource(Source):
    """Data of which a pretrained model embeds one column, or each file."""

    def __init__(self, data: DataFile, embedder: Embedder, embed: Embed) -> None:
        super().__init__(data)
        self.embedder = embedder
        self.embed = embed

    def vectors(self) -> Iterator[Chunk]:
        """Yield the vectors alone, a chunk at a time."""
        raise NotImplementedError

    def with_vectors(self, table: Table, name: str, vectors: Array) -> Table:
        if np.isnan(vectors[:, 0]).all():
            raise InputError(f"None of the files that {self.path} holds or lists can be read.")
        return replace(table, embedded={str(name): Embedded(self.embedder, vectors)})


class EmbeddedTable(EmbeddedSource, TableFile):
    """A table with a column of texts, or of paths from the table's own folder."""

    def read(self, wanted: Wanted) -> Dataset:
        dataset = super().read(wanted)
        name = self._column(dataset.X.frame)
        vectors = self._embedded(dataset.X.frame[name])
        return replace(dataset, X=self.with_vectors(dataset.X, name, vectors))

    def vectors(self) -> Iterator[Chunk]:
        name = None
        start = 0
        for table in table_chunks(self.path, self.data.reading):
            frame = table.frame
            key = self.data.id and require_column(frame, self.data.id, self.path)
            name = name or self._column(frame)
            for at in blocks(len(frame), _WRITTEN_TEXTS):
                ids = id_text(frame[key][at]).rename(key) if key else None
                positions = start + np.arange(at.start, at.stop)
                yield Chunk(self._embedded(frame[name][at]), positions, ids)
            start += len(frame)

    def _embedded(self, column: pd.Series) -> Array:
        return self.embed(self.embedder.inputs(column, self.path.parent))

    def _column(self, frame: pd.DataFrame) -> str:
        """Return the column that the user named, or else the only one of sentences."""
        named = self.data.files or self.data.text
        if named:
            return require_column(frame, named, "The data")
        found = sentence_columns(frame)
        if len(found) != 1:
            raise InputError(
                f"Name the column to embed with {argument('text')}, one of {listing(found, 12)}."
            )
        name = found[0]
        if frame.shape[1] == 1 and len(str(name).split()) >= _WORDS_IN_A_SENTENCE:
            text = "The first line was read as a header, and not embedded."
            notify(Code.HEADER_IN_DOUBT, text, quoting=f"It is {name[:40]!r}.")
        return name


class EmbeddedFolder(EmbeddedSource):
    """A folder's images or recordings. Files that cannot be read are left out."""

    def __init__(self, folder: FolderSource, embedder: Embedder, embed: Embed) -> None:
        super().__init__(folder.data, embedder, embed)
        self.folder = folder

    def read(self, wanted: Wanted) -> Dataset:
        paths = path_names(self.path, self.folder.files)
        table = Table(pd.DataFrame({_FILE_COLUMN: paths}), Conventions(folder=str(self.path)))
        dataset = self.folder.dataset(table, paths, wanted)
        vectors = self.embed(self.folder.files)
        dataset = replace(dataset, X=self.with_vectors(dataset.X, _FILE_COLUMN, vectors))
        return dataset.only(np.flatnonzero(np.isfinite(vectors[:, 0])))

    def chunks(self, reader: Reader) -> Iterator[Chunk]:
        for chunk in self.vectors():
            table = Table(pd.DataFrame({_FILE_COLUMN: list(chunk.rows)}), named=False)
            yield replace(chunk, rows=table)

    def folder_of_rows(self) -> Path:
        return self.path

    def n_listed(self) -> int:
        return self.folder.n_listed()

    def vectors(self) -> Iterator[Chunk]:
        return self.folder.with_paths(self._readable())

    def _readable(self) -> Iterator[tuple[Array, list[str]]]:
        found_any = False
        for at in blocks(len(self.folder.files), _WRITTEN_FILES):
            files = self.folder.files[at]
            vectors = self.embed(files)
            kept = np.flatnonzero(np.isfinite(vectors[:, 0]))
            if len(kept):
                found_any = True
                yield vectors[kept], path_names(self.path, [files[row] for row in kept])
        if not found_any:
            raise InputError(f"No file in {self.path} can be read.")
