"""Applying a model to a file, a chunk at a time, and writing a row of output for each row."""

from collections.abc import Callable, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from contextures.data.columns.embedded import Embedder
from contextures.data.files.data_file import DataPath, as_data_file
from contextures.data.files.outputs import (
    POSITION_COLUMN,
    check_apart,
    check_output,
    check_place,
    holds_only_numbers,
)
from contextures.data.kinds import source_for_model
from contextures.data.pretrained.sources import vector_chunks
from contextures.data.source import Chunk, Reader
from contextures.data.table.input import TableFile
from contextures.encoders.model import (
    component_names,
    needing_its_pretrained_model,
    outputs_of,
    resources_of,
)
from contextures.encoders.pretrained import chosen_for, source_to_embed
from contextures.encoders.resources import resources
from contextures.predictors.lookout import Lookout
from contextures.runtime.advice import (
    in_lines,
    next_step,
    retry,
)
from contextures.runtime.advice.python import advising
from contextures.runtime.errors import InputError, argument
from contextures.runtime.notices import Code, recording
from contextures.runtime.privacy import private_as
from contextures.store.checkpoints import checkpoint_folder, clearing_checkpoints
from contextures.store.vector_cache import keeping_vectors

_FRAME_COLUMN = "frame"

#: Takes a model and rows. Returns their outputs, indexed by the position of the row that gave each.
Columns = Callable[[Any, Any], pd.DataFrame]


@advising("predict")
def predict_file(
    model: Any,
    data: DataPath,
    out: str | PathLike[str],
    *,
    coverage: float | None = None,
    accuracy: float | None = None,
    threshold: float | None = None,
    unfamiliar: bool = False,
    overwrite: bool = False,
) -> int:
    """Write each row's prediction, with each class's probability. This is the command `predict`.

    Parameters
    ----------
    model : ContextureClassifier, ContextureRegressor or ContextureTagger
        A fitted one.
    data : DataFile, str or path
        Data like that which the model was fitted on. It may be larger than memory.
    out : str or path
        A .csv, .tsv, .parquet or .npy file. With a scheduler, it may be a new folder.
    coverage : float, optional
        For numbers, add `low` and `high`, which hold the truth for this share of rows.
    accuracy : float, optional
        For classes or tags, add `sure`, which marks rows of which at least this share is right.
    threshold : float, optional
        For two classes, predict the rarer one from this probability on, as the report advises.
        For tags, give every tag from it on.
    unfamiliar : bool
        Whether to add `unfamiliar`, which marks the rows that are unlike any in training.
    overwrite : bool
        Whether to replace a file at `out` that is your own, or that you have changed.

    Returns
    -------
    int
        The number of rows written.
    """
    if not hasattr(model, "predict"):
        raise InputError(
            in_lines(
                f"The model was fitted without {argument('target')}, so it can only transform.",
                next_step("To embed the rows", "transform"),
            )
        )
    check_is_fitted(model)
    fitted = model.fitted_
    fitted.target.check_promises(coverage=coverage, accuracy=accuracy)
    if coverage is not None:
        fitted.check_coverage(coverage)
    if threshold is not None and accuracy is not None:
        raise InputError(
            in_lines(
                f"{argument('accuracy')} makes a promise about the model's own answers, which "
                f"{argument('threshold')} may overrule. Pass one of them.",
                retry("For the promise", threshold=None),
                retry("For the threshold", accuracy=None),
            )
        )
    cut = None if threshold is None else fitted.cut_at(threshold)
    if unfamiliar:
        fitted.check_familiarity()
    least = None if accuracy is None else fitted.sure_from(accuracy)
    needs_marks = unfamiliar or least is not None
    function = fitted.marked(fitted.watched()) if needs_marks else fitted.watched()
    if lookout := Lookout.around(function, fitted.familiarity):
        function = lookout
    guess = as_data_file(data).guess

    def columns(model: Any, X: Any) -> pd.DataFrame:
        guesses = fitted.guesses_of(X, guess)
        outputs = fitted.with_guesses(outputs_of(model, function, X), guesses)
        frame = fitted.target.columns(outputs[:, :-1] if needs_marks else outputs)
        if cut is not None:
            frame["prediction"] = cut(outputs)
        if coverage is not None:
            frame[["low", "high"]] = fitted.interval(outputs, coverage, guesses)
        if least is not None:
            frame["sure"] = fitted.sure(outputs, least(guesses))
        if unfamiliar:
            frame["unfamiliar"] = outputs[:, -1] > 0
        return frame

    with recording() as notices:
        count = _apply(model, columns, data, Path(out), overwrite, fitted.preparation.identifiers())
        if lookout and all(notice.code != Code.UNFAMILIAR_ROWS for notice in notices):
            with resources_of(model):
                lookout.warn()
    return count


@advising("transform")
def transform_file(
    model: Any,
    data: DataPath,
    out: str | PathLike[str],
    *,
    frames: bool = False,
    overwrite: bool = False,
) -> int:
    """Write each row's embedding, as z1, z2, and so on. This is the command `transform`.

    Parameters
    ----------
    model : estimator
        A fitted one.
    data, out, overwrite
        As for `predict_file`.
    frames : bool
        For a model of `Future`, whether to write a row for each frame of each sequence.

    Returns
    -------
    int
        The number of rows written.
    """
    return _apply(model, _frame_embeddings if frames else _embeddings, data, Path(out), overwrite)


@advising("embed")
def embed_file(
    data: DataPath,
    out: str | PathLike[str],
    *,
    resume: bool = True,
    device: str = "cpu",
    memory: float | str | None = None,
    n_jobs: int | None = None,
    overwrite: bool = False,
) -> int:
    """Write a pretrained model's features of texts or files. This is the command `embed`.

    Parameters
    ----------
    data : DataFile, str or path
        A table with a column of text or of paths, or a folder.
    out : str or path
        A .csv, .tsv, .parquet or .npy file. With a scheduler, it may be a new folder.
    resume : bool
        Whether to use the vectors that an earlier run left.
    device, memory, n_jobs
        As for `ContextEncoder`.
    overwrite : bool
        As for `predict_file`.

    Returns
    -------
    int
        The number of rows written.
    """
    data = as_data_file(data)
    out = Path(out)
    if out.suffix or not data.scheduler:
        check_output(out)
    check_apart(out, data.location)
    check_place(out, overwrite)

    with (
        recording(),
        private_as(data.location),
        resources(device, memory, n_jobs),
        clearing_checkpoints(),
    ):
        source, embedder = source_to_embed(data)
        with source.connected(), keeping_vectors(checkpoint_folder(out), resume):
            embedder = embedder or chosen_for(source)
            frame_of = partial(_frame_of_vectors, embedder, out)
            if isinstance(source, TableFile):
                return source.write_vectors(embedder, frame_of, out, overwrite)
            return source.write(map(frame_of, vector_chunks(source, embedder)), out, overwrite)


def _frame_of_vectors(embedder: Embedder, out: Path, chunk: Chunk) -> pd.DataFrame:
    outputs, _ = embedder.split(chunk.rows)
    vectors = pd.DataFrame(outputs, columns=component_names(outputs.shape[1]))
    return _with_ids(vectors, chunk, out)


def _apply(
    model: Any,
    columns: Columns,
    data: DataPath,
    out: Path,
    overwrite: bool,
    likely_ids: Sequence[str] = (),
) -> int:
    data = as_data_file(data)
    check_apart(out, data.location)
    check_place(out, overwrite)
    reader = Reader(model.preparation_, model.id_column_, likely_ids)

    def frame_of(chunk: Chunk) -> pd.DataFrame:
        return _with_ids(columns(model, chunk.rows), chunk, out)

    with (
        recording(),
        private_as(data.location, model),
        resources_of(model),
        clearing_checkpoints(),
        keeping_vectors(checkpoint_folder(out)),
    ):
        source = source_for_model(data, reader.preparation)
        with source.connected(), needing_its_pretrained_model():
            return source.write_converted(reader, frame_of, out, overwrite)


def _with_ids(frame: pd.DataFrame, chunk: Chunk, out: Path) -> pd.DataFrame:
    """Lead each output with its row's ID, and index it by that row's position in the input."""
    positions = chunk.positions[frame.index]
    if chunk.ids is not None and not holds_only_numbers(out):
        ids = chunk.ids.array[frame.index.to_numpy()]
        frame.insert(0, chunk.ids.name, ids, allow_duplicates=True)
    elif _FRAME_COLUMN in frame:  # several outputs share a row, so order alone would not tell
        frame.insert(0, POSITION_COLUMN, positions)
    return frame.set_axis(positions)


def _embeddings(model: Any, X: Any) -> pd.DataFrame:
    return pd.DataFrame(model.transform(X), columns=model.get_feature_names_out())


def _frame_embeddings(model: Any, X: Any) -> pd.DataFrame:
    names = model.get_feature_names_out()
    parts = [pd.DataFrame(frames, columns=names) for frames in model.transform_frames(X)]
    joined = pd.concat(parts, keys=range(len(parts)), names=[None, _FRAME_COLUMN])
    return joined.reset_index(_FRAME_COLUMN)
