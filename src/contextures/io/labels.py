"""Reading a file of labels, and joining it to the rows of the data."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from contextures.io.data_file import DataFile
from contextures.io.tables import Reading, is_matrix, read_matrix, read_table
from contextures.prepare.table import Table, find_column, id_text, require_column
from contextures.runtime.errors import InputError, argument, listing
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import dense

_LONGEST_NUMBERED_ID = 20  # digits; padding to this sorts numbered IDs by their value


def join_labels(
    data: DataFile, own: Table, names: Sequence[str], id_column: str | None, are_paths: bool
) -> tuple[pd.Series | None, Table]:
    """Return the rows' IDs, and the file of labels with one row for each of the data's.

    `own` holds the data's own columns. A matrix has none, and may take its IDs from the labels.
    """
    path = Path(data.labels or "")
    labels = _read_labels_file(path, data._reading, names)
    has_ids = id_column and (not is_matrix(data._path) or find_column(own.frame, id_column))
    if id_column and has_ids:
        ids = id_text(own.frame[require_column(own.frame, id_column, data.path)])
        key = require_column(labels.frame, id_column, path)
        keys = id_text(labels.frame[key])
        if are_paths:
            keys = _as_listed(keys, list(ids))
        joined = _in_order_of(ids, labels.with_column(key, keys).frame, key, path)
        return ids, replace(labels, frame=joined)
    if len(labels) != len(own):
        raise InputError(
            f"{path} has {len(labels):,} rows, but {data.path} has {len(own):,}. Files joined by "
            f"order need equal row counts: add empty labels, or join with {argument('id')}."
        )
    if not id_column:
        _check_order(own.frame, labels.frame, path)
        return None, labels
    ids = id_text(labels.frame[require_column(labels.frame, id_column, path)])
    padded = ids.str.zfill(_LONGEST_NUMBERED_ID)
    if not (ids.is_monotonic_increasing or padded.is_monotonic_increasing):
        text = f"{data._path.name} has no IDs, so {path.name} is joined by row order."
        notify(Code.JOINED_BY_ORDER, text)
    return ids, labels


def _read_labels_file(path: Path, reading: Reading, names: Sequence[str]) -> Table:
    if not is_matrix(path):
        return read_table(path, reading, keep_empty=True)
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


def _in_order_of(ids: pd.Series, labels: pd.DataFrame, key: str, path: Path) -> pd.DataFrame:
    """Return the row of `labels` for each of the `ids`, or an empty one where it has none."""
    labels = labels.drop_duplicates()
    labels = labels[labels[key] != ""]
    written = labels[key]
    if written.duplicated().any():
        repeated = listing(written[written.duplicated()].unique(), 3)
        raise InputError(f"{path} gives different values for the same ID ({repeated}).")
    keys, ids = _comparable(written, ids)
    unknown = written[~keys.isin(ids)]
    if len(unknown) == len(labels):
        raise InputError(
            f"No ID in {path} ({listing(unknown, 3)}) occurs in the data ({listing(ids[:3])})."
        )
    if len(unknown):
        text = f"{len(unknown):,} IDs in {path.name} are not in the data ({listing(unknown, 3)})."
        notify(Code.UNKNOWN_IDS, text)
    positions = pd.Index(keys).get_indexer(ids)
    return labels.reset_index(drop=True).reindex(positions).reset_index(drop=True)


def _comparable(keys: pd.Series, ids: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Strip leading zeros from both if that helps and is safe, since a spreadsheet may have."""
    if keys.isin(ids).all():
        return keys, ids
    bare_keys = keys.str.replace(r"^0+(\d+)$", r"\1", regex=True)
    bare_ids = ids.str.replace(r"^0+(\d+)$", r"\1", regex=True)
    if bare_ids.nunique() == ids.nunique() and bare_keys.is_unique:
        return bare_keys, bare_ids
    return keys, ids
