"""Opening a pretrained model, and having it embed a column of a table."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from sklearn.base import clone

from contextures.data.columns.embedded import Embedder, readable_rows
from contextures.data.dataset import Dataset
from contextures.data.files.data_file import DataFile
from contextures.data.files.matrices import is_matrix
from contextures.data.input import Input
from contextures.data.kinds import is_folder_of_media
from contextures.data.pretrained.embedding import with_vectors
from contextures.data.pretrained.in_torch import TorchEmbedder
from contextures.data.table.input import TableInput
from contextures.pretrained.catalogue import KNOWN
from contextures.pretrained.embedders import published_embedder
from contextures.runtime.errors import InputError, argument, import_extra


def open_embedder(model: Any, given_files: bool) -> Embedder:
    """Open a `Pretrained` model or its name, and check that it reads what it will be given."""
    if isinstance(model, Embedder):
        embedder = model
    elif isinstance(model, str) and model in KNOWN and not Path(model).is_dir():
        embedder = published_embedder(KNOWN[model])
    else:
        embedder = _in_torch(model, given_files)
    if embedder.files != given_files:
        remedy = f"a folder of them, or a column in {argument('files')}"
        remedy = remedy if embedder.files else "a table"
        raise InputError(f"{embedder.name} reads {embedder.reads()}. Give it {remedy}.")
    return embedder


def _in_torch(model: Any, given_files: bool) -> TorchEmbedder:
    import_extra("torch", "pretrained")
    from contextures.neural import Pretrained

    encoder = clone(model) if isinstance(model, Pretrained) else Pretrained(model)
    name = str(encoder.model)
    encoder.model = str(Path(name).resolve()) if Path(name).is_dir() else name
    opened = encoder.opened(given_files)
    reads_files = opened.reads != "text"
    return TorchEmbedder(
        encoder, reads_files, opened.fingerprint, opened.version, opened.reading.value
    )


def embedder_for(data: DataFile) -> Embedder:
    """Open the model that is named for a file or a folder, before any row is read."""
    if data.model is None:
        raise InputError(f"Name a pretrained model with {argument('model')}.")
    if data.scheduler:
        raise InputError(f"{argument('model')} does not run on a cluster. Run embed first.")
    path = data.location
    if not path.exists() or is_matrix(path):
        why = "is a matrix already" if path.exists() else "does not exist"
        raise InputError(f"{path} {why}. Give a table, or a folder of images or recordings.")
    return open_embedder(data.model, given_files=is_folder_of_media(data) or bool(data.files))


def embedded_dataset(dataset: Dataset, data: DataFile) -> Dataset:
    """Embed what was read from a file. A folder's files that cannot be read are left out."""
    table = with_vectors(dataset.X, embedder_for(data), data.files or data.text)
    dataset = replace(dataset, X=table)
    if table.files is None:
        return dataset
    (embedded,) = table.embedded.values()
    return dataset.only(readable_rows(embedded.vectors))


def embedded_input(data: Input, model: Any) -> Input:
    """Embed the one column of text of a table in memory."""
    if not isinstance(data, TableInput):
        raise InputError("pretrained needs a list of texts, or a table with a column of them.")
    return TableInput(with_vectors(data.rows, open_embedder(model, given_files=False)))
