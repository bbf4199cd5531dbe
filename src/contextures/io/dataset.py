"""A data file with its IDs, labels and groups, as the commands name them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from contextures.io.audio import audio_files, read_recordings
from contextures.io.images import image_files, read_images
from contextures.io.tables import Reading, archive_columns, is_matrix, read_data, read_table
from contextures.prepare import cells
from contextures.prepare.preparation import find_column
from contextures.runtime.errors import InputError, listing, suggestion
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array, Matrix


@dataclass(frozen=True)
class Dataset:
    """`X` without the named columns; those are in `named`, aligned with its rows."""

    X: pd.DataFrame | Matrix
    ids: pd.Series | None = None
    named: dict[str, pd.Series] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.X.shape[0]

    def only(self, rows: Array) -> "Dataset":
        """Some rows of a table."""
        ids = None if self.ids is None else self.ids[rows]
        return Dataset(self.X[rows], ids, {name: c[rows] for name, c in self.named.items()})

    def groups(self, name: str | None) -> Array | None:
        """A number for each value of the named column, or of IDs that repeat; NaN for a gap."""
        column = self.ids if name is None else self.named[name]
        if column is None or (name is None and column.is_unique):
            return None
        return group_numbers(column)


def group_numbers(column: pd.Series) -> Array:
    codes, text = cells.distinct_text(column)
    keys = cells.folded(text)
    numbers = pd.factorize(keys.mask(keys == ""), sort=True)[0][codes]
    return np.where(numbers < 0, np.nan, numbers)


def require_column(table: pd.DataFrame, name: str, where: object) -> str:
    found = find_column(table, name)
    if found is None:
        known = [str(label) for label in table.columns]
        hint = (
            suggestion(name, known)
            if known
            else "It is a plain matrix; fit takes columns from --labels."
        )
        raise InputError(f"{where} has no column {name!r}. {hint}")
    return found


def id_text(column: pd.Series) -> pd.Series:
    text = (
        column
        if isinstance(column.dtype, pd.StringDtype)
        else column.astype(object).map(cells.cell_text)
    )
    return text.astype("string[pyarrow]").fillna("").str.strip().reset_index(drop=True)


def read_dataset(
    path: Path,
    reading: Reading,
    names: Sequence[str] = (),
    labels: Path | None = None,
    id_column: str | None = None,
    drop: Sequence[str] = (),
    image_size: int | None = None,
    listed: list[str] | None = None,
) -> Dataset:
    """Each of `names` is taken from the `labels` file if it is there, and else from the data.

    `listed` files of a folder are not read, and become a table with their paths under "file".
    """
    X, paths = (
        (pd.DataFrame({"file": listed}), listed) if listed else _read_folder(path, image_size)
    )
    if paths:
        # A file's folder often names its class, so `folder` can serve as the target.
        id_column, folders = id_column or "path", [name.rpartition("/")[0] for name in paths]
        own = pd.DataFrame({"folder": folders, id_column: paths})
    else:
        X = read_data(path, reading)
        own = X if isinstance(X, pd.DataFrame) else archive_columns(path, X.shape[0])
    if not isinstance(X, pd.DataFrame) and drop:
        raise InputError(f"--drop needs named columns, and {path} is a matrix.")
    side = _read_side(labels, reading, names) if labels else None
    ids = None
    if id_column and (side is None or own is X or find_column(own, id_column) is not None):
        ids = id_text(own[require_column(own, id_column, path)])
    if side is not None and labels:
        if id_column and ids is not None:
            key = require_column(side, id_column, labels)
            if paths:
                side = side.assign(**{key: _listed_paths(id_text(side[key]), paths)})
            side = _joined(side, ids, key, labels)
        elif len(side) != len(own):
            raise InputError(
                f"{labels} has {len(side):,} rows, but {path} has {len(own):,}. Files joined by "
                "order need equal row counts: add empty labels, or join with --id."
            )
        elif id_column:
            ids = id_text(side[require_column(side, id_column, labels)])
            if not any(order.is_monotonic_increasing for order in (ids, ids.str.zfill(20))):
                notify(
                    Code.JOINED_BY_ORDER,
                    f"{path.name} has no IDs, so {labels.name} is joined by row order.",
                )
        else:
            _check_order(own, side, labels)
    named = {}
    for name in names:
        in_side = side is not None and (
            find_column(side, name) is not None or find_column(own, name) is None
        )
        table = side if in_side and side is not None else own
        named[name] = table[require_column(table, name, labels if in_side else path)]
        named[name].attrs = table.attrs
    if own is X:
        unused = {find_column(X, name) for name in (*names, id_column) if name}
        for name in drop:  # a list of numbers has a column for each position
            parts = {label for label in X if str(label).startswith(f"{name}[")}
            unused |= parts if parts and name not in X else {require_column(X, name, path)}
        X = X.drop(columns=list(unused - {None}))
    return Dataset(X.reshape(-1, 1) if X.ndim == 1 else X, ids, named)


def _read_folder(path: Path, image_size: int | None) -> tuple[Any, list[str]]:
    """Its recordings or its images, whichever are more, with their paths; or no paths."""
    n_images = len(image_files(path))
    if len(audio_files(path)) > n_images:
        recordings = read_recordings(path)
        return recordings, list(recordings.names or ())
    return read_images(path, image_size) if n_images else (None, [])


def _listed_paths(listed: pd.Series, paths: list[str]) -> pd.Series:
    """A table may spell a path with backslashes, from further up, or as a unique file name."""
    names = pd.Series(paths, [path.rpartition("/")[2] for path in paths])
    known = names[~names.index.duplicated(keep=False)].to_dict() | {path: path for path in paths}

    def relative(text: str) -> str:
        parts = text.replace("\\", "/").split("/")
        tails = ("/".join(parts[i:]) for i in range(len(parts)))
        return next((known[t] for t in tails if known.get(t) == t), known.get(text, text))

    return listed.map(relative).astype(listed.dtype)


def _read_side(path: Path, reading: Reading, names: Sequence[str]) -> pd.DataFrame:
    if not is_matrix(path):
        return read_table(path, reading, keep_empty=True)
    array = read_data(path, reading)
    if array.shape not in ((array.shape[0],), (array.shape[0], 1)):
        raise InputError(f"{path} has the shape {array.shape}, but labels need one value a row.")
    return pd.DataFrame({names[0] if names else "target": np.array(array).ravel()})


def _check_order(own: pd.DataFrame, side: pd.DataFrame, path: Path) -> None:
    """Refuses to join by order where a shared column of IDs shows that the order differs."""
    for name in side:
        if (label := find_column(own, str(name))) is not None and side[name].is_unique:
            ours, theirs = id_text(own[label]), id_text(side[name])
            if not ours.equals(theirs) and theirs.isin(ours).all():
                raise InputError(
                    f"{path} has the data's values of {name!r} in another order. Join the files "
                    f"with --id {name}."
                )


def _joined(side: pd.DataFrame, ids: pd.Series, key: str, path: Path) -> pd.DataFrame:
    """The rows of `side` in the order of `ids`, empty where it has none."""
    side = side.assign(**{key: id_text(side[key])}).drop_duplicates()
    side = side[side[key] != ""]
    if side[key].duplicated().any():
        repeated = listing(side[key][side[key].duplicated()].unique(), 3)
        raise InputError(f"{path} gives different values for the same ID ({repeated}).")
    keys = side[key]
    if not keys.isin(ids).all():  # a spreadsheet may have stripped leading zeros
        bare_keys, bare_ids = (s.str.replace(r"^0+(\d+)$", r"\1", regex=True) for s in (keys, ids))
        if bare_ids.nunique() == ids.nunique() and bare_keys.is_unique:
            keys, ids = bare_keys, bare_ids
    unknown = side[key][~keys.isin(ids)]
    if len(unknown) == len(side):
        raise InputError(
            f"No ID in {path} ({listing(unknown, 3)}) occurs in the data ({listing(ids[:3])})."
        )
    if len(unknown):
        notify(
            Code.UNKNOWN_IDS,
            f"{len(unknown):,} IDs in {path.name} are not in the data ({listing(unknown, 3)}).",
        )
    joined = side.reset_index(drop=True).reindex(pd.Index(keys).get_indexer(ids))
    return joined.reset_index(drop=True)
