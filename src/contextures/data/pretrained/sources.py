"""Files for a pretrained model: a folder as a table of paths, and vectors a chunk at a time."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from contextures.data.columns.base import Conventions
from contextures.data.columns.embedded import Embedder, readable_rows
from contextures.data.columns.table import Table, id_text, require_column
from contextures.data.dataset import Dataset, Wanted
from contextures.data.documents.input import DocumentFolder
from contextures.data.files.folders import path_names
from contextures.data.files.tables import table_chunks
from contextures.data.pretrained.embedding import column_to_embed
from contextures.data.pretrained.recognising import spread
from contextures.data.source import Chunk, FolderSource, Reader, Source
from contextures.runtime.errors import InputError, argument
from contextures.runtime.notices import holding
from contextures.runtime.progress import in_parts
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array

# The rows that are embedded before their vectors are written out.
_WRITTEN_TEXTS = 50_000
_WRITTEN_FILES = 4096
_JUDGED_ROWS = 1000
_FILE_COLUMN = "file"


class FileList(Source):
    """The files of a folder that `embedder` reads, as a table with one column."""

    def __init__(self, folder: FolderSource, embedder: Embedder) -> None:
        super().__init__(folder.data)
        self.folder = folder
        self.embedder = embedder

    def read(self, wanted: Wanted) -> Dataset:
        paths = path_names(self.path, self.folder.files)
        frame = pd.DataFrame({_FILE_COLUMN: paths})
        files = np.array(self.folder.files, object)
        conventions = Conventions(folder=str(self.path))
        table = Table(frame, conventions, files=files, embedders={_FILE_COLUMN: self.embedder})
        return self.folder.dataset(table, paths, wanted)

    def chunks(self, reader: Reader) -> Iterator[Chunk]:
        for chunk in vector_chunks(self, self.embedder):
            table = Table(pd.DataFrame({_FILE_COLUMN: list(chunk.rows)}), named=False)
            yield replace(chunk, rows=table)

    def folder_of_rows(self) -> Path:
        return self.path

    def n_listed(self) -> int:
        return self.folder.n_listed()


def sample_to_judge(source: Source) -> Table:
    """Return rows from all over a table or a folder of documents, without holding the whole."""
    if isinstance(source, DocumentFolder):
        with holding():  # their notices come when they are read in earnest
            files = [source.files[at] for at in spread(len(source.files), _JUDGED_ROWS)]
            return DocumentFolder(source.data, files).read_all()[0]
    if isinstance(source, FolderSource):
        raise InputError(f"For {source.holds}, name a pretrained model with {argument('model')}.")
    with holding():
        tables = table_chunks(source.path, source.data.reading)
        parts = [table[spread(len(table), _JUDGED_ROWS)] for table in tables]
    return replace(parts[0], frame=pd.concat([part.frame for part in parts], ignore_index=True))


def vector_chunks(source: Source, embedder: Embedder) -> Iterator[Chunk]:
    """Yield the vectors alone. A folder's files that cannot be read are left out."""
    if isinstance(source, FileList):
        return source.folder.with_paths(_of_folder(source.folder, embedder))
    if isinstance(source, DocumentFolder):
        return source.with_paths((embedder(texts), paths) for texts, paths in source.texts())
    return _of_table(source, embedder)


def _of_folder(folder: FolderSource, embedder: Embedder) -> Iterator[tuple[Array, list[str]]]:
    found_any = False
    for at in in_parts(blocks(len(folder.files), _WRITTEN_FILES)):
        files = folder.files[at]
        vectors = embedder(files)
        kept = readable_rows(vectors)
        if len(kept):
            found_any = True
            yield vectors[kept], path_names(folder.path, [files[row] for row in kept])
    if not found_any:
        raise InputError(f"No file in {folder.path} can be read.")


def _of_table(source: Source, embedder: Embedder) -> Iterator[Chunk]:
    data = source.data
    label = None
    start = 0
    for table in table_chunks(source.path, data.reading):
        key = data.id and require_column(table.frame, data.id, source.path)
        label = label or column_to_embed(table, data.files or data.text)
        for at in in_parts(blocks(len(table), _WRITTEN_TEXTS)):
            ids = id_text(table.frame[key][at]).rename(key) if key else None
            positions = start + np.arange(at.start, at.stop)
            yield Chunk(embedder(table[at].inputs(label, embedder)), positions, ids)
        start += len(table)
