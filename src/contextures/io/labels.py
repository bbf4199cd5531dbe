"""Reading files of labels, and joining them to the rows of the data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from contextures.io.data_file import DataFile
from contextures.io.matrices import is_matrix, read_matrix
from contextures.io.outputs import POSITION_COLUMN
from contextures.io.sheets import Fetched, as_written, is_sheet, positions_in, read_labels_table
from contextures.io.tables import Reading
from contextures.prepare import cells
from contextures.prepare.table import Table, find_column, id_text, require_column
from contextures.runtime.errors import InputError, argument, listing
from contextures.runtime.notices import Code, holding, notify
from contextures.runtime.types import Array, dense

_LONGEST_NUMBERED_ID = 20  # digits; padding to this sorts numbered IDs by their value


@dataclass(frozen=True)
class JoinedLabels:
    """The file of labels at `path`, with one row for each of the data's, and those rows' IDs.

    Unless it was joined by order, `lines` holds each row's place in the file, or -1.
    """

    path: Path
    table: Table
    ids: pd.Series | None
    is_sheet: bool
    lines: Array | None = None
    #: Each row's position in the data, if the file names rows by those.
    positions: Array | None = None


def join_labels(
    path: Path,
    data: DataFile,
    own: Table,
    names: Sequence[str],
    id_column: str | None,
    are_paths: bool,
    fetched: Fetched | None = None,
) -> JoinedLabels:
    """`own` holds the data's own columns. A matrix has none, and may take its IDs from the file."""
    labels = _read_labels_file(path, data._side_reading, names)
    from_suggest = is_sheet(labels.frame)
    if from_suggest:
        labels = as_written(labels, path)
    has_ids = id_column and (not is_matrix(data._path) or find_column(own.frame, id_column))
    ids = None
    if id_column and has_ids:
        ids = id_text(own.frame[require_column(own.frame, id_column, data.path)])
    by_id = id_column if has_ids else None
    if from_suggest and find_column(labels.frame, by_id or "") is None:
        fetched = fetched or Fetched(np.arange(len(own)), len(own))
        positions = fetched.positions[positions_in(labels, own, path, data, fetched)]
        numbered = labels.with_column(POSITION_COLUMN, pd.Series(positions).astype("string"))
        every = pd.Series(fetched.positions).astype("string")
        lines = _lines_of(every, numbered.frame, POSITION_COLUMN, path, is_strict=True)
        return JoinedLabels(path, _in_order(labels, lines), ids, True, lines, fetched.positions)
    if by_id is None or ids is None:
        return JoinedLabels(path, labels, _ids_by_order(path, data, own, labels, id_column), False)
    key = require_column(labels.frame, by_id, path)
    keys = id_text(labels.frame[key])
    if are_paths:
        keys = _as_listed(keys, list(ids))
    labels = labels.with_column(key, keys)
    lines = _lines_of(ids, labels.frame, key, path, from_suggest)
    return JoinedLabels(path, _in_order(labels, lines), ids, from_suggest, lines)


def rows_named(data: DataFile, names: Sequence[str]) -> tuple[Array, set[str]]:
    """Return the positions and the IDs, without leading zeros, that the files of labels name."""
    positions = [np.zeros(0)]
    ids: set[str] = set()
    for path in data._labels:
        with holding():  # the notices come when it is joined
            labels = _read_labels_file(path, data._side_reading, names)
            from_suggest = is_sheet(labels.frame)
            frame = (as_written(labels, path) if from_suggest else labels).frame
        if data.id and (key := find_column(frame, data.id)) is not None:
            ids |= set(without_zeros(id_text(frame[key])))
        elif from_suggest and (key := find_column(frame, POSITION_COLUMN)) is not None:
            positions.append(cells.parse_numbers(id_text(frame[key]), labels.conventions.decimal))
        else:
            raise InputError(
                f"With {argument('scheduler')}, {path} cannot be joined by row order. Join it with "
                f"{argument('id')}, or use the file that suggest wrote."
            )
    written = np.concatenate(positions)
    return written[np.isfinite(written)].astype(np.int64), ids - {""}


def _in_order(labels: Table, lines: Array) -> Table:
    return replace(labels, frame=labels.frame.reindex(lines).reset_index(drop=True))


def merged_column(files: list[JoinedLabels], name: str) -> pd.Series:
    """Return each row's value of `name` in whichever file has one, as text with a decimal point."""
    values = pd.concat([plain_cells(file.table, name, file.path) for file in files], axis=1)
    meanings = values.apply(_meanings).mask(values.to_numpy() == "")
    differs = meanings.ne(meanings.bfill(axis=1).iloc[:, 0], axis=0) & meanings.notna()
    if differs.any(axis=None):
        row = int(differs.any(axis=1).to_numpy().argmax())
        first, second = meanings.iloc[row].notna().argmax(), differs.iloc[row].argmax()
        ids = files[0].ids
        position = row if files[0].positions is None else files[0].positions[row]
        where = f"row {position}" if ids is None else repr(ids.iloc[row])
        raise InputError(
            f"{files[first].path} and {files[second].path} disagree on {where}: its {name!r} is "
            f"{values.iloc[row, first]!r} and {values.iloc[row, second]!r}. Correct one of them."
        )
    return values.mask(values.to_numpy() == "").bfill(axis=1).iloc[:, 0].fillna("").rename(name)


def plain_cells(table: Table, name: str, where: object) -> pd.Series:
    """Return a column as text with "" for a gap, and with any decimal comma as a point."""
    codes, text = cells.distinct_text(table.frame[require_column(table.frame, name, where)])
    if table.conventions.decimal == ",":
        numbers = cells.parse_numbers(text, ",")
        is_rewritten = np.isfinite(numbers) & text.str.contains("[,.]").to_numpy(bool)
        text = text.mask(is_rewritten, pd.Series(numbers).map(cells.cell_text))
    return pd.Series(text.to_numpy(object)[codes], dtype=object)


def _meanings(column: pd.Series) -> pd.Series:
    """Two spellings mean the same if they differ only by case, or as 1 and 1.0 do."""
    text = cells.folded(column.astype("string[pyarrow]"))
    return text.str.replace(r"^(-?\d+)\.0*$|^(-?\d*\.\d*[1-9])0+$", r"\1\2", regex=True).astype(
        object
    )


def _ids_by_order(
    path: Path, data: DataFile, own: Table, labels: Table, id_column: str | None
) -> pd.Series | None:
    """Check a file that is joined by row order, and return the IDs that it gives a matrix."""
    if len(labels) != len(own):
        raise InputError(
            f"{path} has {len(labels):,} rows, but {data.path} has {len(own):,}. Files joined by "
            f"order need equal row counts: add empty labels, or join with {argument('id')}. "
            "A wholly empty row counts only in a file of one column."
        )
    if not id_column:
        _check_order(own.frame, labels.frame, path)
        return None
    ids = id_text(labels.frame[require_column(labels.frame, id_column, path)])
    padded = ids.str.zfill(_LONGEST_NUMBERED_ID)
    if not (ids.is_monotonic_increasing or padded.is_monotonic_increasing):
        text = f"{data._path.name} has no IDs, so {path.name} is joined by row order."
        notify(Code.JOINED_BY_ORDER, text)
    return ids


def _read_labels_file(path: Path, reading: Reading, names: Sequence[str]) -> Table:
    if not is_matrix(path):
        table = read_labels_table(path, reading)
        is_bare = names and list(table.frame.columns) == ["c1"]  # a list of numbers, with no header
        return replace(table, frame=table.frame.set_axis(names[:1], axis=1)) if is_bare else table
    array = read_matrix(path)
    if array.shape[1:] not in ((), (1,)):
        raise InputError(f"{path} has the shape {array.shape}, but labels need one value a row.")
    name = names[0] if names else "target"
    return Table(pd.DataFrame({name: np.array(dense(array)).ravel()}))


def _as_listed(written: pd.Series, paths: list[str]) -> pd.Series:
    """Turn each written path into the one of `paths` that it means.

    A table may spell a path with backslashes, from further up, or as a unique file name.
    """
    by_name = pd.Series(paths, [path.rpartition("/")[2] for path in paths])
    by_unique_name = by_name[~by_name.index.duplicated(keep=False)].to_dict()
    known = set(paths)

    def listed(text: str) -> str:
        parts = text.replace("\\", "/").split("/")
        for start in range(len(parts)):
            tail = "/".join(parts[start:])
            if tail in known:
                return tail
        return by_unique_name.get(text, text)

    return written.map(listed).astype(written.dtype)


def _check_order(own: pd.DataFrame, labels: pd.DataFrame, path: Path) -> None:
    """Refuse to join by order where a shared column of IDs shows that the order differs."""
    for name in labels:
        shared = find_column(own, str(name))
        if shared is None or not labels[name].is_unique:
            continue
        ours = id_text(own[shared])
        theirs = id_text(labels[name])
        if not ours.equals(theirs) and theirs.isin(ours).all():
            raise InputError(
                f"{path} has the data's values of {name!r} in another order. Join the files with "
                f"{argument('id')} {name}."
            )


def _lines_of(ids: pd.Series, labels: pd.DataFrame, key: str, path: Path, is_strict: bool) -> Array:
    """Return the place in `labels` of each of the `ids`, or -1 where it has none.

    If it `is_strict`, one unknown ID is an error, since we wrote the file's IDs ourselves.
    """
    labels = labels.drop_duplicates()
    labels = labels[labels[key] != ""]
    written = labels[key]
    if written.duplicated().any():
        noun = "row" if key == POSITION_COLUMN else "ID"
        repeated = listing(written[written.duplicated()].unique(), 3)
        raise InputError(f"{path} gives different values for the same {noun} ({repeated}).")
    keys, ids = _comparable(written, ids)
    unknown = written[~keys.isin(ids)]
    if len(unknown) == len(labels):
        raise InputError(
            f"No ID in {path} ({listing(unknown, 3)}) occurs in the data ({listing(ids[:3])})."
        )
    if len(unknown):
        text = f"{len(unknown):,} IDs in {path.name} are not in the data ({listing(unknown, 3)})."
        if is_strict:
            raise InputError(f"{text} Correct or delete those lines.")
        notify(Code.UNKNOWN_IDS, text)
    positions = pd.Index(keys).get_indexer(ids)
    return np.where(positions >= 0, labels.index.to_numpy()[positions], -1)


def without_zeros(ids: pd.Series) -> pd.Series:
    return ids.str.replace(r"^0+(\d+)$", r"\1", regex=True)


def _comparable(keys: pd.Series, ids: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Strip leading zeros from both if that helps and is safe, since a spreadsheet may have."""
    if keys.isin(ids).all():
        return keys, ids
    bare_keys, bare_ids = without_zeros(keys), without_zeros(ids)
    if bare_ids.nunique() == ids.nunique() and bare_keys.is_unique:
        return bare_keys, bare_ids
    return keys, ids
