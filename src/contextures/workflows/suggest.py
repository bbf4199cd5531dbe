"""Naming the next rows to label."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from contextures.choosing.aims import Aim
from contextures.choosing.asking import aim_of, check_needs_find
from contextures.choosing.find_goal import FindAim
from contextures.choosing.goal import LabelsSoFar
from contextures.choosing.pool import check_some_are_left
from contextures.core.labels import (
    are_unlabelled,
    check_one_each,
    label_array,
    read_labels,
)
from contextures.data.files.data_file import DataPath, as_data_file
from contextures.data.files.outputs import POSITION_COLUMN, check_apart, check_place, write_sheet
from contextures.data.in_memory import row_by_row
from contextures.data.input import Input
from contextures.data.kinds import as_input
from contextures.data.labels.merging import NamedColumn
from contextures.data.labels.reading import Evidence, settled_in_memory, tags_for_task
from contextures.data.labels.sheets import KEY_COLUMN, PICK_COLUMN, check_sheet_suffix
from contextures.data.labels.turns import TURN_COLUMN
from contextures.data.table.input import TableInput
from contextures.encoders.on_demand import EmbeddedOnDemand, on_demand
from contextures.encoders.pretrained import input_with_embedders, is_embedded_by_workers
from contextures.encoders.resources import resources
from contextures.predictors.guessing import take_training_guesses
from contextures.predictors.settings import Settings
from contextures.runtime.advice import (
    also,
    in_lines,
    retry,
    unused_name,
)
from contextures.runtime.advice.python import advising
from contextures.runtime.checks import check_choice, check_count
from contextures.runtime.errors import InputError, argument, counted
from contextures.runtime.notices import Code, notify, recording
from contextures.runtime.privacy import private_as
from contextures.runtime.progress import stage
from contextures.runtime.seeds import RandomState, as_seed
from contextures.store.checkpoints import checkpoint_folder, clearing_checkpoints
from contextures.store.stamps import holds_others_work
from contextures.store.vector_cache import keeping_vectors
from contextures.targets.reading import TASKS
from contextures.workflows.finding import check_place_of_found, trail_of_batches, write_found
from contextures.workflows.reading import open_source
from contextures.workflows.unlabelled import read_to_label

#: A larger batch would be chosen long before the labels that should guide it.
MOST_SUGGESTED = 2000


@advising()
@row_by_row("X", "y", "guess", leaves_texts_lazy=True)
def suggest(
    X: Any,
    y: Any = None,
    n: int = 20,
    check: float = 0.2,
    task: str | None = None,
    random_state: RandomState = 0,
    *,
    goal: str = "model",
    scale: bool | None = None,
    pretrained: Any = "auto",
    columns: Mapping[str, str] | None = None,
    memory: float | str | None = None,
    n_jobs: int | None = None,
    real_labels: Sequence[Any] = (),
    find: Any = None,
    recall: float | None = None,
    like: str | None = None,
    earlier: pd.DataFrame | Sequence[pd.DataFrame] = (),
    guess: Any = None,
) -> pd.DataFrame:
    """Name the next rows to label.

    Without labels, they cover the data. With some, they lie where the model is in doubt. No row is
    a copy or near-copy of another, or of one that has a label. A pretrained model embeds only the
    labelled rows and a few thousand others, and none if all rows are drawn at random.

    Parameters
    ----------
    X : table, matrix, list of texts or Sequences
        All the rows.
    y : array-like of shape (n_rows,), optional
        The labels so far, with NaN or None for rows without one. Tags are given as for
        `ContextureTagger`.
    n : int
        How many rows to name.
    check : float
        The share of them to draw at random. Only those can test a model fairly, so pass the
        result to `evaluate` as `random_rows`.
    goal : {"model", "count"}
        To count, every row is drawn with a known chance, copies too, and `check` plays no part.
    task : {"classification", "regression", "tags"}, optional
        By default text is classes, and for whole numbers the rows say whether near ones are alike.
    random_state, scale, pretrained, columns, memory, n_jobs
        As for `ContextureClassifier`.
    real_labels, guess
        As for its `fit`.
    find : a class, optional
        Name the rows that are likeliest to be of this class, among all the unlabelled ones. Copies
        are named too, every row is embedded, and `check` plays no part.
    recall : float, optional
        The share of that class to find before stopping. By default it is 0.95.
    like : str, optional
        A few words like the texts to find. They count as one row of the class.
    earlier : list of DataFrame
        What the earlier calls of this search returned. Without those, the order of reading is
        unknown, and any unlabelled row may be one that is left.

    Returns
    -------
    DataFrame
        Each `row` by its position in `X`, and its `pick`: "informative", "random", or a chance
        beside a uniform draw's, as in "chance x1.4". Its `attrs["rests_on"]` lists each `column`
        that the choice rests on, with its `model` or None.
        With `find`, `attrs` has the keys of the command's JSON, such as `found`, `left_high` and
        `stop`, and says the same in `attrs["in_words"]`. With no row left, the table is empty.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from contextures import suggest
    >>> X, blob = make_blobs(600, centers=6, n_features=5, random_state=0)
    >>> picks = suggest(X, n=6, check=0)
    >>> sorted(blob[picks["row"]].tolist())
    [0, 1, 2, 3, 4, 5]
    """
    check_count(argument("n"), n, 1, MOST_SUGGESTED)
    aim = aim_of(check=check, goal=goal, find=find, recall=recall, like=like)
    if task is not None:
        check_choice(argument("task"), task, TASKS)
    with recording(), resources("cpu", memory, n_jobs):
        X, guesses = take_training_guesses(X, guess)
        data = _with_embedders(as_input(X), columns, pretrained)
        if y is not None:
            y = np.ravel(label_array(tags_for_task(y, task, real_labels)))
            check_one_each("y", y, data.total_rows())
        seed = as_seed(random_state)
        if is_embedded_by_workers(data):
            data, y, guesses = _fetched(data, y, guesses, seed)
        data = on_demand(data)
        labels = None
        if y is not None and not are_unlabelled(y).all():
            labels = read_labels(*settled_in_memory(y, task, real_labels, _evidence(data, n, aim)))
        so_far = LabelsSoFar.of(labels)
        trail = trail_of_batches(earlier, so_far.closed, data.total_rows())
        settings = Settings(seed, scale=scale, guesses=guesses)
        picks = _picks(data, replace(so_far, trail=trail), n, aim, settings)
        picks[POSITION_COLUMN] = data.positions(picks[POSITION_COLUMN].to_numpy())
        return picks


def _with_embedders(data: Input, kinds: Mapping[str, str] | None, model: Any) -> Input:
    """A cluster's rows stay there if they need a pretrained model. Otherwise all are fetched."""
    decided = input_with_embedders(data.with_kinds(kinds) if kinds else data, model)
    if data.local() is data or is_embedded_by_workers(decided):
        return decided
    return _with_embedders(data.for_labels(), kinds, model)


def _fetched(
    data: Input, y: Any, guesses: NamedColumn | None, seed: int
) -> tuple[Input, Any, NamedColumn | None]:
    """Return a cluster's labelled rows and a draw of the others, with their labels and guesses."""
    labelled = np.zeros(0, np.int64) if y is None else np.flatnonzero(~are_unlabelled(y))
    table = data.fetched_table(labelled, seed)
    assert table is not None and table.fetched
    rows = table.fetched.positions
    return TableInput(table), None if y is None else y[rows], guesses and guesses.only(rows)


@advising("suggest")
def suggest_file(
    data: DataPath,
    out: str | PathLike[str],
    target: str | None = None,
    *,
    n: int = 20,
    goal: str = "model",
    check: float = 0.2,
    task: str | None = None,
    scale: bool | None = None,
    device: str = "cpu",
    memory: float | str | None = None,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    find: Any = None,
    recall: float | None = None,
    like: str | None = None,
    found: str | PathLike[str] | None = None,
) -> pd.DataFrame:
    """Write the next rows to label, in a file to fill in. This is the command `suggest`.

    Parameters
    ----------
    data : DataFile, str or path
        The data, with the files that were filled in so far as its `labels`.
    out : str or path
        A .csv, .tsv or .parquet file. One that is your own, or that you have changed, is never
        replaced.
    target : str, optional
        The column of labels, which need not exist yet. By default it is "label".
    n, goal, check, task, scale, device, memory, n_jobs, random_state
        As for `suggest` and `ContextureClassifier`.
    find, recall, like
        As for `suggest`. The sheets hold the order of reading. With no row left, none is written.
    found : str or path, optional
        A file for the rows found so far, as they came: .ris, .csv, .tsv, .parquet or .xlsx.

    Returns
    -------
    DataFrame
        What was written, with the `attrs` of `suggest`.
    """
    check_count(argument("n"), n, 1, MOST_SUGGESTED)
    aim = aim_of(check=check, goal=goal, find=find, recall=recall, like=like)
    data, out = as_data_file(data), Path(out)
    check_sheet_suffix(out)
    for given in data.sources:
        check_apart(out, given)
    _check_unanswered(out)
    if find is None:
        check_needs_find(found=found)
    elif found is not None:
        check_place_of_found(Path(found), data, out)
    with (
        recording(),
        private_as(*data.sources),
        resources(device, memory, n_jobs),
        clearing_checkpoints(),
        keeping_vectors(checkpoint_folder(out)),
    ):
        source = open_source(data)
        with source.connected():
            seed = as_seed(random_state)
            rows = read_to_label(source, target, task, seed)
            so_far = LabelsSoFar.of(rows.labels(_evidence(rows.data, n, aim)))
            guesses = rows.dataset.guesses(data.guess)
            settings = Settings(seed, scale=scale, guesses=guesses)
            so_far = replace(so_far, trail=rows.dataset.trail)
            picks = _picks(rows.data, so_far, n, aim, settings)
        if found is not None and isinstance(aim, FindAim):
            write_found(Path(found), data, rows, aim.found_rows(so_far))
        if picks.empty:
            return picks
        sheet = rows.sheet(picks[POSITION_COLUMN].to_numpy(), picks[PICK_COLUMN].tolist())
        if TURN_COLUMN in picks:
            sheet.insert(list(sheet).index(KEY_COLUMN) + 1, TURN_COLUMN, picks[TURN_COLUMN])
        _check_unanswered(out)  # again, since the choice may have taken minutes
        write_sheet(out, sheet, is_replaceable=True)
    sheet.attrs = picks.attrs
    return sheet


def _check_unanswered(path: Path) -> None:
    check_place(path, overwrite=True)
    if holds_others_work(path):
        raise InputError(
            in_lines(
                f"{path} holds answers or other work, and was not replaced.",
                retry("To go on from its answers", labels=also(str(path)), out=unused_name(path)),
                retry("To start afresh", out=unused_name(path)),
            )
        )


def _evidence(data: Input, n: int, aim: Aim) -> Evidence | None:
    """What the labels mean is not worth embedding for, if no row is chosen by them."""
    if isinstance(data, EmbeddedOnDemand) and not aim.needs_model(n):
        return None
    return Evidence(lambda: data, may_guess=True)


def _picks(data: Input, so_far: LabelsSoFar, n: int, aim: Aim, settings: Settings) -> pd.DataFrame:
    if not aim.ends_by_itself:
        check_some_are_left(data, so_far.closed)
    with stage("Choosing rows"):
        batch = aim.batch(data, so_far, n, settings)
    if len(batch.rows) < n and not aim.ends_by_itself:
        if not len(batch.rows):
            raise InputError("No unlabelled row is left, apart from copies of labelled ones.")
        left = counted(len(batch.rows), "unlabelled row")
        text = f"Copies apart, there {'is' if len(batch.rows) == 1 else 'are'} only {left} left."
        notify(Code.FEW_ROWS_LEFT, text)
    picks = batch.table()
    picks.attrs["rests_on"] = [asdict(each) for each in batch.basis]
    if batch.standing:
        picks.attrs |= batch.standing.as_json() | {"in_words": batch.standing.in_words()}
    return picks
