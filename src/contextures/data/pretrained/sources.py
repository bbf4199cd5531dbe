"""Files for a pretrained model: a folder as a table of paths, and vectors a chunk at a time."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from contextures.data.columns.base import Conventions
from contextures.data.columns.embedded import Embedder, readable_rows
from contextures.data.columns.table import Table
from contextures.data.dataset import Dataset, Wanted
from contextures.data.documents.input import DocumentFolder
from contextures.data.files.folders import path_names
from contextures.data.pretrained.recognising import spread
from contextures.data.source import Chunk, FolderSource, Reader, Source
from contextures.runtime.errors import InputError
from contextures.runtime.notices import holding
from contextures.runtime.progress import in_parts
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array

_WRITTEN_FILES = 4096  # are embedded before their vectors are written out
_JUDGED_ROWS = 1000
_FILE_COLUMN = "file"


class FileList(Source):
    """The files of a folder that `embedder` reads, as a table with one column."""

    def __init__(self, folder: FolderSource, embedder: Embedder) -> None:
        super().__init__(folder.data)
        self.folder = folder
        self.embedder = embedder

    def read(self, wanted: Wanted) -> Dataset:
        self.folder.refuse_scheduler()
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


def some_documents(folder: DocumentFolder) -> Table:
    """Return documents from all over a folder, without reading them all."""
    with holding():  # their notices come when they are read in earnest
        files = [folder.files[at] for at in spread(len(folder.files), _JUDGED_ROWS)]
        return DocumentFolder(folder.data, files).read_all()[0]


def vector_chunks(source: Source, embedder: Embedder) -> Iterator[Chunk]:
    """Yield a folder's vectors alone. Files that cannot be read are left out."""
    if isinstance(source, FileList):
        return source.folder.with_paths(_of_folder(source.folder, embedder))
    assert isinstance(source, DocumentFolder)
    return source.with_paths((embedder(texts), paths) for texts, paths in source.texts())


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
