"""Deciding which pretrained model reads which column, and having it embed them.

The steps are apart. `with_embedders` decides, `with_models_fetched` downloads, and `with_vectors`
embeds any of the rows.
"""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from contextures.core.solver import Solver
from contextures.data.columns.embedded import Embedder, readable_rows
from contextures.data.columns.table import Table, require_column
from contextures.data.dataset import Dataset
from contextures.data.documents.input import DocumentFolder
from contextures.data.files.data_file import DataFile
from contextures.data.files.matrices import is_matrix
from contextures.data.images.input import ImageFolder, ImageInput
from contextures.data.input import Input
from contextures.data.kinds import as_input, is_folder_of_media, source_to_learn_from
from contextures.data.pretrained.embedding import column_to_embed, no_one_column, with_vectors
from contextures.data.pretrained.in_torch import TorchEmbedder, cannot_carry
from contextures.data.pretrained.recognising import is_array_of_photos
from contextures.data.pretrained.sources import FileList, some_documents
from contextures.data.sequences.input import RecordingFolder, RecordingInput
from contextures.data.sequences.recordings import Recordings
from contextures.data.sequences.sequences import Sequences
from contextures.data.source import FolderSource, Source
from contextures.data.table.input import TableFile, TableInput
from contextures.encoders.auto_model import (
    auto_embedders,
    is_auto,
    photo_embedder,
    recording_embedder,
    suitable_models,
    trains_on_own_rows,
    wanted_model,
    with_models_fetched,
)
from contextures.encoders.large_piles import Allowance, affordable_part
from contextures.pretrained.catalogue import KNOWN, PHOTOS, RECORDINGS, KnownModel
from contextures.pretrained.embedders import fastest_embedder, published_embedder
from contextures.runtime.errors import InputError, argument, import_extra
from contextures.runtime.resources import current
from contextures.runtime.types import Array


def open_embedder(model: Any, given_files: bool) -> Embedder:
    """Open a `Pretrained` model or its name, and check that it reads what it will be given."""
    if isinstance(model, Embedder):
        embedder = model
    elif _is_known(model):
        embedder = published_embedder(KNOWN[model])
    else:
        embedder = _in_torch(model, given_files)
    if embedder.files != given_files:
        remedy = f"a folder of them, or a column in {argument('files')}"
        remedy = remedy if embedder.files else "a table"
        raise InputError(f"{embedder.name} reads {embedder.reads()}. Give it {remedy}.")
    return embedder


def _is_known(model: Any) -> bool:
    """Say whether the core install runs it. On a `device`, a model that is named runs in torch."""
    is_in_catalogue = isinstance(model, str) and model in KNOWN and not Path(model).is_dir()
    return is_in_catalogue and current().backend.on_host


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
    _check_has_texts_or_files(data.location)
    return open_embedder(data.model, given_files=is_folder_of_media(data) or bool(data.files))


def _check_has_texts_or_files(path: Path) -> None:
    if not path.exists() or is_matrix(path):
        why = "is a matrix already" if path.exists() else "does not exist"
        raise InputError(f"{path} {why}. Give a table, or a folder of images or recordings.")


def source_to_embed(data: DataFile) -> tuple[Source, Embedder | None]:
    """Return the source of `embed`, and its model if that is known before any row is read."""
    if wanted_model(data.model) is None:
        raise InputError(f"Name a pretrained model with {argument('model')}.")
    _check_has_texts_or_files(data.location)
    embedder = None if is_auto(data.model) else embedder_for(data)
    source = source_to_learn_from(data, embedder)
    folder = source.folder if isinstance(source, FileList) else source
    if isinstance(folder, FolderSource):
        folder.refuse_scheduler()
    if isinstance(source, ImageFolder | RecordingFolder):
        model = PHOTOS if isinstance(source, ImageFolder) else RECORDINGS
        model.fetch()
        embedder = fastest_embedder(model)
        return FileList(source, embedder), embedder
    return source, embedder


def chosen_for(source: Source) -> Embedder:
    """Return the one model that `auto` gives a source, which then names the column for it."""
    table, data = _sample_to_judge(source), source.data
    name, model = _only_column(table, data)
    if table.shape[1] > 1:
        is_text = model.reads == "text"
        source.data = replace(data, text=name if is_text else None, files=None if is_text else name)
    model.fetch()
    return fastest_embedder(model)


def _sample_to_judge(source: Source) -> Table:
    if isinstance(source, TableFile):
        return source.some_rows()
    assert isinstance(source, DocumentFolder)
    return some_documents(source)


def _only_column(table: Table, data: DataFile) -> tuple[str, KnownModel]:
    models = suitable_models(table, data.text, data.files)
    if named := data.files or data.text:
        name = str(require_column(table.frame, named, data.path))
        return name, models[name]
    if not models and table.shape[1] == 1:
        models = suitable_models(table, text=str(table.frame.columns[0]))
    if len(models) == 1:
        return next(iter(models.items()))
    options = {name: "text" if each.reads == "text" else "files" for name, each in models.items()}
    raise no_one_column(options or dict.fromkeys(map(str, table.frame), "text"))


def with_embedders(
    table: Table, model: Any, text: str | None = None, files: str | None = None
) -> Table:
    """Return the table with the `embedders` of its columns decided. Nothing is fetched or embedded.

    `model` is "auto", None, a name or a `Pretrained`. `text` and `files` name columns for it.
    """
    model = wanted_model(model)
    if model is None or table.embedders:
        return table
    if is_auto(model):
        return replace(table, embedders=auto_embedders(table, text, files))
    embedder = open_embedder(model, given_files=bool(files))
    return replace(table, embedders={str(column_to_embed(table, files or text)): embedder})


def as_photos(X: Any) -> Table | None:
    """Return an array of photos as a table with their embedder, and None for anything else."""
    return Table.of_images(X, photo_embedder()) if is_array_of_photos(X) else None


def as_recordings(X: Any) -> Recordings | None:
    """Return sequences of sound with their embedder, and None for anything else."""
    if isinstance(X, Recordings):
        return X
    is_sound = isinstance(X, Sequences) and X.rate and not (X.is_table or X.holds_images)
    return Recordings.of(X, recording_embedder()) if is_sound else None


def input_with_embedders(
    data: Input, model: Any, contexts: Iterable[Any] | None = None, solver: str | Solver = "auto"
) -> Input:
    """Do as `with_embedders` does, for any rows in memory from which these `contexts` learn."""
    model = wanted_model(model, contexts)
    if model is None:
        return data
    if isinstance(data.local(), TableInput):
        return data.with_embedders(with_embedders(data.rows, model).embedders)
    if not is_auto(model):
        raise InputError("pretrained needs a list of texts, or a table with a column of them.")
    rows = as_photos(data.images()) if isinstance(data, ImageInput) else as_recordings(data.rows)
    return data if rows is None or trains_on_own_rows(contexts, solver) else as_input(rows)


def is_embedded_by_workers(data: Input) -> bool:
    """Say whether it is a table on a cluster, whose embedders are decided, and which has some."""
    return data.local() is not data and has_embedders(data.local())


def has_embedders(data: Input) -> bool:
    return isinstance(data, TableInput) and bool(data.rows.embedders)


def input_with_vectors(
    data: Input,
    allowance: Allowance | None = None,
    is_labelled: Array | None = None,
    is_random: Array | None = None,
) -> Input:
    """Embed the rows of an input whose embedders are decided: all, or its `affordable_part`."""
    if is_embedded_by_workers(data):
        return _draw_with_vectors(data, allowance or Allowance(), is_labelled, is_random)
    if isinstance(data, RecordingInput):
        listed = input_with_vectors(data.listed(), allowance, is_labelled, is_random)
        return as_input(data.rows.as_listed_in(listed.rows))
    if not has_embedders(data):
        return data
    table = with_models_fetched(data.rows)
    if allowance:
        table = affordable_part(table, allowance, is_labelled, is_random)
    return TableInput(with_vectors(table))


def _draw_with_vectors(data: Input, allowance: Allowance, *marks: Array | None) -> Input:
    """The `marks` are of all the cluster's rows, so the result is `drawn` from among all those."""
    needed = [np.flatnonzero(each) for each in marks if each is not None]
    table = data.fetched_table(np.unique(np.concatenate(needed)) if needed else None)
    assert table is not None and table.fetched
    of_fetched = (None if each is None else each[table.fetched.positions] for each in marks)
    table = affordable_part(with_models_fetched(table), allowance, *of_fetched)
    assert table.fetched
    n_labels_left_out = table.drawn.n_labels_left_out if table.drawn else 0
    drawn = replace(table.fetched, n_labels_left_out=n_labels_left_out)
    table = replace(table, drawn=None if drawn.is_whole else drawn, fetched=None)
    return TableInput(with_vectors(table))


def embedded_dataset(
    dataset: Dataset, allowance: Allowance | None = None, target: str | None = None
) -> Dataset:
    """Do as `input_with_vectors` does. A folder's files that cannot be read are left out."""
    if isinstance(recordings := dataset.X, Recordings):
        listed = embedded_dataset(replace(dataset, X=recordings.listed), allowance, target)
        return replace(listed, X=recordings.as_listed_in(listed.X))
    if not isinstance(dataset.X, Table) or not dataset.X.embedders:
        return dataset
    table = with_models_fetched(dataset.X)
    if allowance:
        labels = dataset.named[target] if target else None
        is_labelled = labels.are_filled(target) if labels and target else None
        table = affordable_part(table, allowance, is_labelled, labels.is_random if labels else None)
    if table.drawn:
        dataset = dataset.only(table.drawn.positions)
    table = with_vectors(table)
    dataset = replace(dataset, X=table)
    if table.files is None:
        return dataset
    (embedded,) = table.embedded.values()
    readable = readable_rows(embedded.vectors)
    drawn = table.drawn and replace(table.drawn, positions=table.drawn.positions[readable])
    return replace(dataset.only(readable), X=replace(table[readable], drawn=drawn))


def check_can_carry(model: Any) -> None:
    """Refuse, before a fit, a model that its run could not carry."""
    if not is_auto(model) and wanted_model(model) is not None and not _is_known(model):
        raise cannot_carry(str(getattr(model, "model", model)))
