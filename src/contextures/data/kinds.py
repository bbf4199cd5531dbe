"""Telling which kind of input some data or some file is. Only this module lists the kinds."""

from collections.abc import Callable
from typing import Any

import numpy as np

from contextures.data.columns.embedded import Embedder
from contextures.data.documents.input import DocumentFolder
from contextures.data.files.data_file import DataFile
from contextures.data.files.folders import files_in
from contextures.data.files.matrices import is_matrix
from contextures.data.files.parquet import parquet_files
from contextures.data.forms import as_table, is_on_dask, without_mask
from contextures.data.images.input import ImageFolder, ImageInput
from contextures.data.input import Input
from contextures.data.matrix.input import MatrixFile, MatrixInput
from contextures.data.preparation import Preparation
from contextures.data.pretrained.sources import FileList
from contextures.data.sequences.input import RecordingFolder, RecordingInput, SequenceInput
from contextures.data.sequences.recordings import Recordings
from contextures.data.sequences.sequences import Sequences
from contextures.data.source import FolderSource, MediaFolder, Source
from contextures.data.table.input import TableFile, TableInput
from contextures.data.table.preparation import TablePreparation
from contextures.data.views import Media, RowView, Shown
from contextures.runtime.errors import InputError, import_extra
from contextures.runtime.types import Array

#: The kinds of folder in which each picture or sound is a row. On a tie, the first is taken.
FOLDERS: list[type[MediaFolder]] = [ImageFolder, RecordingFolder]
# Text files beside pictures or sounds are their captions or notes, unless there are so many.
_DOCUMENTS_FOR_EACH_MEDIUM = 10


def as_input(X: Any, ordered: bool = False, groups: Any = None) -> Input:
    """Return a user's `X` as its kind of input. `ordered` says that a context reads sequences."""
    if isinstance(X, Input):
        return X
    X = without_mask(X)
    if isinstance(X, Recordings):
        return RecordingInput(X, groups)
    if ordered or isinstance(X, Sequences):
        return SequenceInput(X.compute() if is_on_dask(X) else X, groups)
    if is_on_dask(X):
        from contextures.data.cluster.input import ClusterInput
        from contextures.data.cluster.rows import ClusterRows

        return ClusterInput.of(ClusterRows.of(X), as_input)
    table = as_table(X)
    if table is not None:
        return TableInput(table)
    if isinstance(X, np.ndarray) and X.ndim > 2:
        return ImageInput(X)
    return MatrixInput(X)


def for_each_row(method: Callable[[Any], Array], X: Any) -> Any:
    """Return `method` of `X`. For a Dask collection, that is a lazy Dask array."""
    if not is_on_dask(X):
        return method(X)
    from contextures.data.cluster.rows import by_partition

    return by_partition(method, X)


def source_to_learn_from(data: DataFile, embedder: Embedder | None = None) -> Source:
    """Return the source that reads `data` whole, for a pretrained model if one is given."""
    if documents := _documents(data):
        return documents
    if embedder and not is_folder_of_media(data):
        return _plain_source(data, on_cluster=data.scheduler is not None)
    folders = _folders(data)
    if embedder:
        return _file_list(data, folders, embedder)
    if folders:
        return max(folders, key=lambda folder: len(folder.files))
    return _plain_source(data, on_cluster=data.scheduler is not None)


def source_for_model(data: DataFile, preparation: Preparation) -> Source:
    """Return the source that reads `data` in chunks, for a model with this `preparation`."""
    if documents := _documents(data):
        return documents
    folders = _folders(data)
    embedder = preparation.sole_embedder() if isinstance(preparation, TablePreparation) else None
    if folders and embedder:
        return _file_list(data, folders, embedder)
    if folders:
        return max(folders, key=lambda folder: folder.suits(preparation))
    on_cluster = data.scheduler is not None and preparation.rows_are_independent
    return _plain_source(data, on_cluster)


def shown_of(view: RowView) -> Shown | None:
    """Return what a row shows beside its cells. A file of no known suffix is tried as an image."""
    if view.file is None:
        return view.shown
    suffix = view.file.suffix.lower()
    return next((kind for kind in FOLDERS if suffix in kind.suffixes), ImageFolder).shown(view.file)


def media_of(view: RowView, longest_side: int, most_seconds: float) -> Media | None:
    """Return the row's media within those limits, or None if it has none that can be read."""
    shown = shown_of(view)
    return shown.media(longest_side, most_seconds) if shown else None


def is_folder_of_media(data: DataFile) -> bool:
    """Say whether it is a folder, and holds neither the parts of one table nor documents."""
    return data.location.is_dir() and not parquet_files(data.location) and not _documents(data)


def _documents(data: DataFile) -> DocumentFolder | None:
    """Return the source of a folder that holds mainly documents."""
    files = files_in(data.location)
    documents = DocumentFolder(data, files)
    if not documents.files or parquet_files(data.location):
        return None
    n_media = sum(len(kind(data, files).files) for kind in FOLDERS)
    return documents if len(documents.files) > _DOCUMENTS_FOR_EACH_MEDIUM * n_media else None


def _folders(data: DataFile) -> list[FolderSource]:
    """Walk the folder once, and return each kind of which it holds a file."""
    files = files_in(data.location)
    folders = [kind(data, files) for kind in FOLDERS]
    return [folder for folder in folders if folder.files]


def _file_list(data: DataFile, folders: list[FolderSource], embedder: Embedder) -> FileList:
    reads = embedder.reads()
    for folder in folders:
        if folder.holds == reads:
            return FileList(folder, embedder)
    raise InputError(f"{embedder.name} reads {reads}, and {data.path} holds none.")


def _plain_source(data: DataFile, on_cluster: bool) -> Source:
    if on_cluster:
        import_extra("dask", "distributed")
        from contextures.data.cluster.files import ClusterFiles

        return ClusterFiles(data, as_input)
    return MatrixFile(data) if is_matrix(data.location) else TableFile(data)
