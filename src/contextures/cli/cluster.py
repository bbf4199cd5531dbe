"""The parts of fit, predict and transform that differ under --scheduler."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import dask
import pandas as pd

from contextures.cli.options import DataOptions
from contextures.io.atomic import new_folder
from contextures.io.cluster import ClusterRows
from contextures.io.dataset import Dataset, require_column
from contextures.prepare.cells import distinct_text
from contextures.runtime.errors import InputError
from contextures.runtime.resources import blocks

MOST_LABELS = 1_000_000
_MARKER = "_SUCCESS"


def cluster_dataset(
    path: Path, source: DataOptions, target: str | None, group: str | None
) -> tuple[ClusterRows, Dataset]:
    """All rows without the named columns; and the labelled rows with some others, gathered."""
    if source.labels:
        raise InputError(
            "With --scheduler, the target must be a column of the data, not in --labels."
        )
    rows = ClusterRows.read(path)
    table = rows.some if isinstance(rows.some, pd.DataFrame) else pd.DataFrame()
    given = [name for name in (target, group, source.id, *source.drop) if name]
    labels = {name: require_column(table, name, path) for name in given}
    unused = list(set(labels.values()))
    features = rows.map(lambda part: part.drop(columns=unused)) if unused else rows
    if target is None:
        return features, Dataset(features.some)
    column = labels[target]

    def has_label(part: pd.DataFrame) -> Any:
        codes, text = distinct_text(part[column])
        return (text != "").to_numpy(bool)[codes]

    if (count := rows.sum(lambda part: int(has_label(part).sum()))) > MOST_LABELS:
        raise InputError(
            f"{count:,} rows have labels, and --scheduler gathers at most {MOST_LABELS:,}."
        )
    labelled = rows.gather(lambda part: part[has_label(part)])
    local = pd.concat([labelled, table[~has_label(table)]], ignore_index=True)
    named = {name: local[label] for name, label in labels.items()}
    return features, Dataset(local.drop(columns=unused), None, named)


def converted_chunks(path: Path, convert: Callable[[Any], pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """The workers' results in order, a few partitions at a time."""
    parts = ClusterRows.read(path).map(convert).parts
    for wave in blocks(len(parts), 16):
        yield from dask.compute(*parts[wave])


def write_partitions(path: Path, convert: Callable[[Any], pd.DataFrame], out: Path) -> int:
    """Have the workers write a Parquet file for each partition into the new folder `out`."""
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty. Name a new folder.")

    def write(frame: pd.DataFrame, file: Path) -> int:
        frame.to_parquet(file, index=False)
        return len(frame)

    parts = ClusterRows.read(path).map(convert).parts
    with new_folder(out, _MARKER) as folder:
        files = (folder / f"part-{number:07}.parquet" for number in range(len(parts)))
        return sum(dask.compute(*map(dask.delayed(write), parts, files)))
