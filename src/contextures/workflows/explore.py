"""Showing what is in some data before any of it is labelled."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from contextures.data.columns.table import Table, id_text, require_column
from contextures.data.dataset import Dataset, Wanted
from contextures.data.files.data_file import DataFile, DataPath, as_data_file
from contextures.data.files.outputs import check_apart
from contextures.data.in_memory import check_keeps_its_order
from contextures.data.input import Input
from contextures.data.kinds import as_input, source_for_model
from contextures.data.sequences.input import SequenceInput, in_order
from contextures.data.source import FolderSource, Reader, Source
from contextures.data.table.input import TableInput
from contextures.encoders.large_piles import affordable_whole
from contextures.encoders.pretrained import (
    embedded_dataset,
    input_with_embedders,
    input_with_vectors,
    with_embedders,
)
from contextures.encoders.resources import resources
from contextures.exploring.findings import Findings
from contextures.exploring.pile import Pile
from contextures.exploring.space import Space
from contextures.report.exploration.summary import summary_of
from contextures.runtime.advice import in_lines, next_step, retry
from contextures.runtime.advice.python import advising
from contextures.runtime.checks import check_count
from contextures.runtime.errors import InputError, argument
from contextures.runtime.notices import recording
from contextures.runtime.privacy import private_as
from contextures.runtime.progress import stage
from contextures.runtime.seeds import RandomState, as_seed
from contextures.store.checkpoints import checkpoint_folder, clearing_checkpoints
from contextures.store.explorations import FILES, check_exploration
from contextures.store.vector_cache import keeping_vectors
from contextures.workflows.after_exploring import step_to_label
from contextures.workflows.exploration import Exploration
from contextures.workflows.reading import open_source, read_dataset

_FOLDER_COLUMN = "folder"


@advising()
def explore(
    X: Any,
    n_groups: int | None = None,
    *,
    since: Any = None,
    text: str | None = None,
    id: str | None = None,
    show: Sequence[str] = (),
    scale: bool | None = None,
    pretrained: Any = "auto",
    columns: Mapping[str, str] | None = None,
    memory: float | str | None = None,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
) -> Exploration:
    """See what is in some data, without labels: its groups, a map, copies and odd rows.

    Parameters
    ----------
    X : table, matrix, list of texts, array of images or Sequences
        All the rows. Those of a Dask collection stay on its cluster, apart from a draw.
    n_groups : int, optional
        How many groups to make. By default, as many as the rows suggest.
    since : of the same kind as `X`, optional
        Older rows, to see what is new and which groups grew or shrank.
    text : str, optional
        The column of a table that alone decides which rows are alike.
    id : str, optional
        The column that names each row. It is never learned from.
    show : sequence of str
        Columns to show and to colour by, but not to learn from.
    scale, pretrained, columns, memory, n_jobs, random_state
        As for `ContextureClassifier`.

    Returns
    -------
    Exploration
        In a notebook, it shows its page.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from contextures import explore
    >>> X, blob = make_blobs([300, 200, 100], n_features=8, random_state=0)
    >>> explore(X).groups["size"].tolist()
    [300, 200, 100]
    """
    _check_n_groups(n_groups)
    with recording() as notices, resources("cpu", memory, n_jobs):
        whole = as_input(X)
        if is_drawn := len(whole) < whole.total_rows():
            check_keeps_its_order(X)
            _refuse_since(since)
        pile = _set_apart(_at_hand(whole), id, _only_shown(show, text))
        data = pile.data.with_kinds(columns) if columns else pile.data
        pile = replace(pile, data=_embedded(data, pretrained, text), text=text)
        if is_drawn:
            pile = replace(pile, rows_read=whole.positions(np.arange(len(whole))))
        space = _space(pile, scale, random_state)
        old = None if since is None else [as_input(since).local()]
        findings, all_rows = _over_all_rows(Findings.of(pile, space, n_groups, old), whole)
        step = next_step("Next, label some rows", "suggest")
        return Exploration(findings, summary_of(findings, notices), step, all_rows)


@advising("explore")
def explore_file(
    data: DataPath,
    out: str | PathLike[str] | None = None,
    *,
    n_groups: int | None = None,
    since: str | PathLike[str] | None = None,
    show: Sequence[str] = (),
    overwrite: bool = False,
    scale: bool | None = None,
    device: str = "cpu",
    memory: float | str | None = None,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
) -> Exploration:
    """See what is in a file or a folder, without labels. This is the command `explore`.

    Parameters
    ----------
    data : DataFile, str or path
        The data. With `text`, that column alone decides which rows are alike.
    out : str or path, optional
        A folder for explore.html, groups.csv and rows.csv. Without one, nothing is written.
    n_groups : int, optional
        As for `explore`.
    since : str or path, optional
        Older data of the same kind, which is read as `data` is.
    show : sequence of str
        Columns to show and to colour by, but not to learn from. A file of `labels` may hold them.
    overwrite : bool
        Whether to replace an earlier exploration in `out`.
    scale, device, memory, n_jobs, random_state
        As for `ContextureClassifier`.

    Returns
    -------
    Exploration
        In a notebook, it shows its page.
    """
    data = as_data_file(data)
    show = _only_shown(show, data.text, data.files)
    older = None if since is None else replace(data, path=since, labels=None, scheduler=None)
    sources = [*data.sources, *(older.sources if older else ())]
    _check_n_groups(n_groups)
    _check_sources(data, older, show)
    if out is not None:
        for path in sources:
            _check_is_outside(Path(out), path)
        check_exploration(Path(out), overwrite)
    with (
        recording() as notices,
        private_as(*sources),
        resources(device, memory, n_jobs),
        clearing_checkpoints(),
        keeping_vectors(None if out is None else checkpoint_folder(Path(out))),
    ):
        source = open_source(data)
        with source.connected():
            pile = _read(source, show, since)
            space = _space(pile, scale, random_state)
            old = _read_as_for(space, older) if older else None
            findings, all_rows = _over_all_rows(Findings.of(pile, space, n_groups, old), source)
        summary = summary_of(findings, notices, data.location, older.location if older else None)
        result = Exploration(findings, summary, step_to_label(source, pile, show), all_rows)
        if out is not None:
            result.save(out, overwrite)
    return result


def _only_shown(show: str | Sequence[str], *deciding: str | None) -> list[str]:
    """Return the columns to set apart. Those that are named as deciding are shown anyway."""
    names = [show] if isinstance(show, str) else dict.fromkeys(show)
    return [name for name in names if name not in deciding]


def _check_n_groups(n_groups: int | None) -> None:
    if n_groups is not None:
        check_count(argument("n_groups"), n_groups)


def _check_sources(data: DataFile, older: DataFile | None, show: Sequence[str]) -> None:
    if older and not older.location.exists():
        raise InputError(f"{argument('since')} names {older.path}, which does not exist.")
    if data.label_files and not show and not data.id:
        raise InputError(
            in_lines(
                f"Exploring needs no labels. To colour the map by a column of "
                f"{data.label_files[0]}, name it with {argument('show')}.",
                retry("Or do without that file", labels=None),
            )
        )


def _check_is_outside(out: Path, source: Path) -> None:
    """Refuse a folder within the data, or one in which a file of ours would replace the data."""
    for name in FILES:
        check_apart(out / name, source)


def _space(pile: Pile, scale: bool | None, random_state: RandomState) -> Space:
    if (
        pile.text is not None
        and pile.data.table() is None
        and not isinstance(pile.data, SequenceInput)
    ):
        raise InputError(
            retry(f"{argument('text')} names a column, and this is no table", text=None)
        )
    with stage("Preparing the rows"):
        return Space.of(pile.data, text=pile.text, scale=scale, seed=as_seed(random_state))


# Rows on a cluster


def _at_hand(data: Input) -> Input:
    """Return all the rows, or a cluster's draw, which its workers would embed."""
    table = data.fetched_table()
    return data.local() if table is None else TableInput(table)


def _refuse_since(since: Any) -> None:
    if since is not None:
        cause = f"{argument('since')} needs the newer rows on one machine, and these are too many."
        raise InputError(in_lines(cause, retry("To explore them alone", since=None)))


def _over_all_rows(findings: Findings, whole: Any) -> tuple[Findings, Any]:
    """If the `whole` input or source is on a cluster, the findings may be of a draw."""
    cluster = getattr(whole, "cluster", None)
    if cluster is None or cluster.n_rows == len(findings.pile.data):
        return findings, None
    from contextures.workflows.exploring_all import over_all_rows

    return over_all_rows(findings, cluster)


# Rows in memory


def _set_apart(data: Input, id: str | None, show: Sequence[str]) -> Pile:
    table = data.table()
    if id is None and not show:
        return Pile(data)
    if table is None:
        raise InputError(f"{argument('id' if id else 'show')} needs a table with named columns.")
    frame = table.frame
    shown = [require_column(frame, name, "X") for name in show]
    ids = None if id is None else id_text(frame[require_column(frame, id, "X")])
    rest = table.without({*shown, *([] if ids is None else [ids.name])})
    return Pile(TableInput(rest), ids, {str(label): frame[label] for label in shown})


def _embedded(data: Input, model: Any, text: str | None) -> Input:
    if isinstance(data, TableInput):
        data = TableInput(with_embedders(data.rows, model, text))
    else:
        data = input_with_embedders(data, model)
    if isinstance(data, TableInput):
        data = TableInput(affordable_whole(data.rows))
    return input_with_vectors(data)


# Files


def _read(source: Source, show: Sequence[str], since: Any) -> Pile:
    data, folder = source.data, source.folder_of_rows()
    listed = read_dataset(source, Wanted(others=show))
    if listed.fetched is not None and len(listed.fetched) < as_input(listed.X).total_rows():
        _refuse_since(since)
    dataset = _embedded_dataset(listed)  # without the files that the model cannot read
    rows = in_order(dataset, data, None, asked=True if data.time else None)
    beside = {name: dataset.named[name].cells for name in show}
    ids, rows_read = dataset.ids, dataset.fetched
    if folder is not None and ids is not None:  # a file's folder often says what it is
        folders = ids.str.rpartition("/")[0]
        beside = ({_FOLDER_COLUMN: folders} if folders.nunique() > 1 else {}) | beside
        rows_read = pd.Index(listed.ids).get_indexer(ids)
    return Pile(_at_hand(as_input(rows)), ids, beside, folder, data.text, rows_read)


def _embedded_dataset(dataset: Dataset) -> Dataset:
    if isinstance(dataset.X, Table):
        dataset = replace(dataset, X=affordable_whole(dataset.X))
    return embedded_dataset(dataset)


def _read_as_for(space: Space, older: DataFile) -> Iterator[Input]:
    """Yield the older rows a part at a time, in the form that the newer ones were prepared from."""
    assert space.preparation is not None
    source = source_for_model(replace(older, id=None), space.preparation)
    if isinstance(source, FolderSource) and not source.suits(space.preparation):
        raise InputError(
            f"Only the older data holds {source.holds}, so {argument('since')} cannot compare the "
            "two. Give both in the same form."
        )
    for chunk in source.chunks(Reader(space.preparation, None)):
        yield as_input(chunk.rows)
