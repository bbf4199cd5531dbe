"""What predict and transform share: a saved model applied to a file, a chunk at a time."""

import math
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from contextures.cli.options import ReadOptions, RunOptions, on_cluster
from contextures.cli.pretrained import folder_vectors, model_files
from contextures.cli.terminal import print_written
from contextures.io.audio import audio_files, recording_chunks
from contextures.io.dataset import id_text, require_column
from contextures.io.folders import path_names
from contextures.io.images import image_chunks, image_files
from contextures.io.outputs import check_output, with_paths, write_chunks
from contextures.io.tables import archive_columns, is_matrix, read_matrix, read_table, table_chunks
from contextures.prepare.preparation import find_column
from contextures.prepare.sequence_preparation import StepPreparation
from contextures.runtime.errors import InputError
from contextures.runtime.notices import Code, notify
from contextures.runtime.progress import stage
from contextures.runtime.resources import blocks

Columns = Callable[[Any, Any], pd.DataFrame]


def embedding_columns(model: Any, X: Any) -> pd.DataFrame:
    return pd.DataFrame(model.transform(X), columns=model.get_feature_names_out())


def frame_columns(model: Any, X: Any) -> pd.DataFrame:
    """A row for each frame, indexed by the row of `X` that it is from."""
    names = model.get_feature_names_out()
    parts = [pd.DataFrame(frames, columns=names) for frames in model.transform_frames(X)]
    return pd.concat(parts, keys=range(len(parts)), names=[None, "frame"]).reset_index("frame")


def prediction_columns(model: Any, X: Any) -> pd.DataFrame:
    if not hasattr(model, "classes_"):
        return pd.DataFrame({"prediction": model.predict(X)})
    probabilities = model.predict_proba(X)
    frame = pd.DataFrame(probabilities, columns=[f"p_{label}" for label in model.classes_])
    frame.insert(0, "prediction", model.classes_[probabilities.argmax(axis=1)])
    return frame


def apply_model(
    model: Any,
    columns: Columns,
    data: Path,
    out: Path,
    scheduler: str | None,
    source: ReadOptions,
    run: RunOptions,
) -> None:
    into_folder = scheduler is not None and not out.suffix
    if not into_folder:
        check_output(out, data)
    model.set_params(**run.resources())

    def convert(X: Any) -> pd.DataFrame:
        key = _id_column(X, source.id, getattr(model, "_id_column", None), data)
        frame = columns(model, X.drop(columns=key) if key and model._reads_by_position() else X)
        if key is not None and out.suffix.lower() != ".npy":
            frame.insert(0, key, id_text(X[key]), allow_duplicates=True)
        return frame

    def counted(chunks: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        for chunk in chunks:
            yield chunk
            advance()

    with stage(f"Applying the model to {data.name}") as advance, on_cluster(scheduler):
        if image_files(data) or audio_files(data):
            rows = write_chunks(out, counted(_folder_frames(model, columns, data, out)))
        elif scheduler is None and is_matrix(data):
            rows = write_chunks(out, counted(_matrix_frames(model, columns, data, out, source)))
        elif isinstance(model._preparation, StepPreparation):  # a row needs those before it
            rows = write_chunks(out, [convert(read_table(data, source.reading()))])
        elif scheduler is None:
            rows = write_chunks(out, counted(map(convert, table_chunks(data, source.reading()))))
        else:
            from contextures.cli.cluster import converted_chunks, write_partitions

            if into_folder:
                rows = write_partitions(data, convert, out)
            else:
                rows = write_chunks(out, counted(converted_chunks(data, convert)))
    print_written(rows, out, run.json)


def _matrix_frames(
    model: Any, columns: Columns, data: Path, out: Path, source: ReadOptions
) -> Iterator[pd.DataFrame]:
    """An array of a .npz file can hold the IDs."""
    X = read_matrix(data)
    named = archive_columns(data, X.shape[0])
    fitted = None if named.empty else getattr(model, "_id_column", None)
    key = _id_column(named, source.id, fitted, data)
    for at in blocks(X.shape[0], max(256, 16_000_000 // math.prod(X.shape[1:]))):
        frame = columns(model, X[at].reshape(-1, 1) if X.ndim == 1 else X[at])
        if key is not None and out.suffix.lower() != ".npy":
            ids = id_text(named[key].iloc[at]).to_numpy(object)[frame.index]
            frame.insert(0, key, ids, allow_duplicates=True)
        elif columns is frame_columns:
            frame.insert(0, "row", at.start + frame.index)
        yield frame


def _folder_frames(model: Any, columns: Columns, folder: Path, out: Path) -> Iterator[pd.DataFrame]:
    shape, rate = model._preparation.image_shape or (), getattr(model._preparation, "rate", None)
    chunks: Iterable[tuple[Any, Any]]
    only, *others = getattr(model._preparation, "columns", [None])
    if not others and (embedder := getattr(only, "embedder", None)):
        files = model_files(embedder, folder)
        with model._resources():
            found = list(folder_vectors(embedder, embedder, folder))
        chunks = ((pd.DataFrame({only.name: list(Z)}), paths) for Z, paths in found)
    elif rate and (files := audio_files(folder)):
        chunks = ((chunk, chunk.names) for chunk in recording_chunks(folder, rate))
    elif (len(shape) == 2 or shape[2:] in ((1,), (3,))) and (files := image_files(folder)):
        chunks = image_chunks(folder, shape)
    else:
        held = "recordings" if audio_files(folder) else "images"
        raise InputError(f"{folder} holds {held}, but the model was fitted on other data.")
    frames: Iterable[Any] = ((columns(model, X), paths) for X, paths in chunks)
    return with_paths(frames, path_names(folder, files), out)


def _id_column(X: Any, asked: str | None, fitted: str | None, data: Path) -> str | None:
    table = X if isinstance(X, pd.DataFrame) else pd.DataFrame()
    if asked is not None:
        return require_column(table, asked, data)
    found = None if fitted is None else find_column(table, fitted)
    if fitted is not None and found is None and table is X:
        notify(Code.NO_IDS, f"{data.name} has no column {fitted!r}, so the output has no IDs.")
    return found
