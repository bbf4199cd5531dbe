"""A model's answer for each row of its own data, of which the fit may have read only some."""

from typing import Any

import numpy as np
import pandas as pd

from contextures.data.columns.table import Table
from contextures.data.files.data_file import DataFile
from contextures.data.forms import as_table
from contextures.data.kinds import source_for_model
from contextures.data.own_rows.answers import Answers
from contextures.data.source import Chunk, Reader
from contextures.data.table.preparation import TablePreparation
from contextures.encoders.model import outputs_of, resources_of
from contextures.runtime.notices import holding
from contextures.runtime.progress import stage
from contextures.runtime.types import Array
from contextures.store.spool import Spool


def answers_in_file(
    model: Any, data: DataFile, guesses: pd.Series | None = None, held: Table | None = None
) -> Spool[Answers]:
    """Read the file as `predict` does. A folder's files that cannot be read get no answer.

    Any `guesses` from another file are indexed by the rows' positions, or a folder's by path.
    """
    reader = Reader(model.preparation_, None)
    with resources_of(model), holding(), stage("Filling in the target") as advance:
        source = source_for_model(data, reader.preparation)
        are_paths = source.folder_of_rows() is not None

        def of_chunk(chunk: Chunk) -> Answers:
            keys = chunk.ids if are_paths else chunk.positions
            guess = None if guesses is None else guesses.reindex(np.asarray(keys))
            return Answers(chunk.positions, *_answered(model, chunk.rows, guess))

        def counted(answers: Answers) -> Answers:
            advance()
            return answers

        with source.connected():
            return Spool(map(counted, source.results(reader, of_chunk, held)))


def answers_in_memory(model: Any, X: Any, guess: Any = None) -> Answers:
    with holding():
        predictions, confidences, are_blank = _answered(model, X, guess)
    return Answers(np.arange(len(predictions)), predictions, confidences, are_blank)


def _answered(model: Any, X: Any, guess: Any) -> tuple[Array, Array, Array]:
    fitted = model.fitted_
    outputs = np.asarray(outputs_of(model, fitted.function, X))
    are_blank = _are_blank(model, X, len(outputs))
    if fitted.guessing and (guesses := fitted.guesses_of(X, guess)):
        outputs = fitted.with_guesses(outputs, guesses)
        are_blank &= ~guesses.is_given
    predictions = fitted.target.columns(outputs)["prediction"].to_numpy()
    return predictions, fitted.target.confidences(outputs), are_blank


def _are_blank(model: Any, X: Any, n_rows: int) -> Array:
    if isinstance(X, np.ndarray) and X.dtype.kind == "f":
        return np.asarray(np.isnan(X).reshape(n_rows, -1).all(axis=1))
    if not isinstance(model.preparation_, TablePreparation) or as_table(X) is None:
        return np.zeros(n_rows, bool)
    with resources_of(model):
        return model.preparation_.are_blank(X)
