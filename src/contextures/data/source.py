"""What every kind of file answers: how to read it whole, and how to read it a chunk at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd

from contextures.data.columns.table import Table, find_column, id_text, require_column
from contextures.data.dataset import Dataset, Wanted, refuse_dropping, with_named_columns
from contextures.data.files.data_file import DataFile
from contextures.data.files.folders import path_names, with_suffix
from contextures.data.files.outputs import check_output, write_chunks
from contextures.data.joining.digests import FileContents
from contextures.data.joining.rows import KnownRows
from contextures.data.preparation import Preparation
from contextures.data.views import Shown
from contextures.runtime.errors import InputError, argument
from contextures.runtime.notices import Code, notify
from contextures.runtime.progress import stage
from contextures.runtime.types import Array

T = TypeVar("T")


@dataclass(frozen=True)
class Chunk:
    """Some rows for a model, their `positions` in the whole input, and their named `ids`."""

    rows: Any
    positions: Array
    ids: pd.Series | None = None


@dataclass(frozen=True)
class Reader:
    """What a fitted model needs of new data: its preparation, and its training file's ID column.

    If the user named none, the first of the `likely_ids` that the data has takes its place.
    """

    preparation: Preparation
    id_column: str | None
    likely_ids: Sequence[str] = ()


#: Turns a chunk into the frame to write for it.
Convert = Callable[[Chunk], pd.DataFrame]


class Source(ABC):
    """Data on disk."""

    def __init__(self, data: DataFile) -> None:
        self.data = data
        self.path = data.location

    @abstractmethod
    def read(self, wanted: Wanted) -> Dataset:
        """Read the rows to learn from, with the `wanted` columns set apart.

        Every row that has a label must be fetched.
        """

    @abstractmethod
    def chunks(self, reader: Reader) -> Iterator[Chunk]:
        """Yield the rows in order, few enough at a time to fit in memory."""

    def connected(self) -> AbstractContextManager[Any]:
        """Return a context inside which the rows can be reached."""
        return nullcontext()

    def folder_of_rows(self) -> Path | None:
        """Return the folder, if each row is a file whose ID is its path from there."""
        return None

    def n_listed(self) -> int | None:
        """Count the inputs, if some of them may turn out to be unreadable and be skipped."""
        return None

    def results(
        self, reader: Reader, work: Callable[[Chunk], T], held: Table | None = None
    ) -> Iterator[T]:
        """Yield `work` of each chunk, in order. A fit may have `held` some rows' vectors."""
        return map(work, self.chunks(reader))

    def write_converted(self, reader: Reader, convert: Convert, out: Path, overwrite: bool) -> int:
        """Write `convert` of each chunk to `out`, and return the number of rows written."""
        check_output(out)
        return self.write(self.results(reader, convert), out, overwrite)

    def write(self, frames: Iterator[pd.DataFrame], out: Path, overwrite: bool) -> int:
        """Write `frames`, which are indexed by position. In .npy, skipped inputs keep a row."""
        with stage(f"Applying the model to {self.path.name}") as advance:
            return write_chunks(out, frames, self.n_listed(), advance, overwrite)

    def ids_in(self, columns: pd.DataFrame, reader: Reader) -> pd.Series | None:
        """Return the IDs that were asked for, or else those of the training file's column."""
        if self.data.id is not None:
            label = require_column(columns, self.data.id, self.path)
        elif reader.id_column is None or columns.columns.empty:
            found = (find_column(columns, name) for name in reader.likely_ids)
            label = next(filter(None, found), "")
            if not label:
                return None
        elif (label := find_column(columns, reader.id_column)) is None:
            text = f"{self.path.name} has no column {reader.id_column!r}, so the output has no IDs."
            notify(Code.NO_IDS, text)
            return None
        return id_text(columns[label]).rename(label)


class FolderSource(Source):
    """A folder in which each file is a row."""

    #: What its files are called in messages, and their suffixes.
    holds: ClassVar[str]
    suffixes: ClassVar[tuple[str, ...]]

    def __init__(self, data: DataFile, all_files: list[Path]) -> None:
        super().__init__(data)
        self.files = with_suffix(all_files, self.suffixes)

    @abstractmethod
    def suits(self, preparation: Preparation) -> bool:
        """Say whether a model with this preparation reads such files."""

    @abstractmethod
    def read_all(self) -> tuple[Any, list[str]]:
        """Return the contents of the readable files, and their paths from the folder."""

    @abstractmethod
    def read_some(self, preparation: Preparation) -> Iterator[tuple[Any, list[str]]]:
        """Yield the same a chunk at a time, in the form that the model was fitted on."""

    def read(self, wanted: Wanted) -> Dataset:
        refuse_dropping(self.data)
        self.refuse_scheduler()
        return self.dataset(*self.read_all(), wanted)

    def refuse_scheduler(self) -> None:
        if self.data.scheduler:
            raise InputError(
                f"{argument('scheduler')} needs Parquet files or a .npy file, and {self.path} "
                f"holds {self.holds}. Give it a Parquet table of their paths or texts."
            )

    def chunks(self, reader: Reader) -> Iterator[Chunk]:
        if not self.suits(reader.preparation):
            raise InputError(
                f"{self.path} holds {self.holds}, but the model was fitted on other data."
            )
        return self.with_paths(self.read_some(reader.preparation))

    def folder_of_rows(self) -> Path:
        return self.path

    def n_listed(self) -> int:
        return len(self.files)

    def dataset(self, rows: Any, paths: list[str], wanted: Wanted) -> Dataset:
        """A file's folder often names its class, so `folder` can serve as the target."""
        id_column = self.data.id or "path"
        folders = [path.rpartition("/")[0] for path in paths]
        own = Table(pd.DataFrame({"folder": folders, id_column: paths}))
        file_of = dict(zip(path_names(self.path, self.files), self.files, strict=True))
        contents = FileContents([file_of[path] for path in paths])
        known = KnownRows(self.path, own, contents, id_text(own.frame[id_column]), are_paths=True)
        return with_named_columns(rows, self.data, known, wanted)

    def with_paths(self, contents: Iterator[tuple[Any, list[str]]]) -> Iterator[Chunk]:
        listed = pd.Index(path_names(self.path, self.files))
        for rows, paths in contents:
            ids = pd.Series(np.array(paths, object), name="path")
            yield Chunk(rows, listed.get_indexer(paths), ids)


class MediaFolder(FolderSource):
    """A folder whose files a page shows or plays."""

    @staticmethod
    @abstractmethod
    def shown(file: Path) -> Shown:
        """Show one file of this kind."""
