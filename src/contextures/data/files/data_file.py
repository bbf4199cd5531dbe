"""A user's data on disk, with all that the user says about how to read it."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from os import PathLike
from pathlib import Path
from typing import Any

from contextures.data.files.tables import Reading
from contextures.runtime.advice.python import FILE_OPTIONS
from contextures.runtime.checks import check_count
from contextures.runtime.errors import InputError, argument

_LARGEST_IMAGE_SIDE = 1024  # the networks are sized for a CPU

#: The `scheduler` that needs no cluster: the rows are read a part at a time.
FROM_DISK = "disk"


@dataclass(frozen=True)
class DataFile:
    """A file or folder of data, and how to read it. Each option is a flag of the command line.

    Parameters
    ----------
    path : str or path
        A table, a matrix, or a folder of Parquet files, images or recordings.
    id : str, optional
        The column that names each row. It is never learned from, and leads every output.
    labels : str, path or a list of them, optional
        Files that hold the target, factor or group columns. They add to the data's own. A sheet
        from `suggest` knows its rows. Any other file is joined on `id`, or else by row order.
    drop : sequence of str
        Columns not to learn from.
    encoding : str
        The encoding of those text files that are not UTF-8, such as "cp1252".
    decimal : {".", ","}, optional
        The decimal mark, where a file leaves it open.
    date_order : {"dmy", "mdy"}, optional
        Whether 01/02/2024 has the day or the month first, where a file leaves it open.
    time : str, optional
        The column that orders a long table's rows, for `Future`.
    text : str, optional
        The column of sentences, for `Future`, or as the only one that `model` reads.
    image_size : int, optional
        To learn from the pixels of a folder's images: their longer side. By default at most 64.
    model : "auto", None, str or Pretrained
        "auto" gives prose, photos and recordings a pretrained model, and None gives them none.
        Any other model embeds the `text` or `files` column, or the folder's files.
    files : str, optional
        The column of paths to images or recordings, from the table's own folder.
    scheduler : str, optional
        The address of a Dask scheduler, to work on Parquet files or a .npy file by partition.
        "local" starts a cluster here, and "disk" reads one partition after another.
    forward : str, optional
        For `fit_file`, a column of times. The model is tested on rows later than it trains on.
    header : bool, optional
        Whether the first row names the columns, where a file leaves it open. Without a header,
        they are called c1, c2, and so on.
    columns : dict, optional
        The kind of some columns, by name: "number", "date", "category", "code" (a category in
        which letter case matters), "text", "vectors" or "dropped".
    unlabelled : sequence of str or numbers
        Values of the target that mark a row without a label, such as -1.
    real_labels : sequence of str or numbers
        Values of the target that are labels, though they look like a gap, a marker or several tags.
    tags : str, optional
        The separator, such as ";", if the target holds several tags for each row. A lone separator
        means no tag, and an empty cell is unlabelled. A cell of Parquet or JSON may be a list.
    guess : str, optional
        The column of cheap labels, such as a language model's, which is empty where there is none.
    """

    path: str | PathLike[str]
    _: KW_ONLY
    id: str | None = None
    labels: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None
    drop: Sequence[str] = ()
    encoding: str = "utf-8"
    decimal: str | None = None
    date_order: str | None = None
    time: str | None = None
    text: str | None = None
    image_size: int | None = None
    model: Any = "auto"
    files: str | None = None
    scheduler: str | None = None
    forward: str | None = None
    header: bool | None = None
    columns: Mapping[str, str] | None = None
    unlabelled: Sequence[str | float] = ()
    real_labels: Sequence[str | float] = ()
    tags: str | None = None
    guess: str | None = None

    def __post_init__(self) -> None:
        if self.image_size is not None:
            check_count(argument("image_size"), self.image_size, 1, _LARGEST_IMAGE_SIDE)
        if self.tags is not None and not (isinstance(self.tags, str) and self.tags):
            raise InputError(f"{argument('tags')} takes the separator of the tags, such as ';'.")
        if isinstance(self.drop, str):
            object.__setattr__(self, "drop", (self.drop,))
        for name in ("unlabelled", "real_labels"):
            if isinstance(getattr(self, name), str | int | float):
                object.__setattr__(self, name, (getattr(self, name),))

    @property
    def location(self) -> Path:
        return Path(self.path)

    @property
    def label_files(self) -> list[Path]:
        if isinstance(self.labels, str | PathLike):
            return [Path(self.labels)]
        return [Path(each) for each in self.labels or ()]

    @property
    def sources(self) -> list[Path]:
        return [self.location, *self.label_files]

    @property
    def reading(self) -> Reading:
        return Reading(self.encoding, self.decimal, self.date_order, self.header, self.tags)

    @property
    def side_reading(self) -> Reading:
        """How to read the files beside the data, which may have a header where it has none."""
        return Reading(self.encoding, self.decimal, self.date_order, tags=self.tags)


FILE_OPTIONS.update(field.name for field in fields(DataFile))

#: What the functions that read files take: a bare path is read with the defaults.
DataPath = DataFile | str | PathLike[str]


def as_data_file(data: DataPath) -> DataFile:
    return data if isinstance(data, DataFile) else DataFile(data)
