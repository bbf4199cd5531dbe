"""A list that may outgrow memory, for results that are made in one pass and written in another."""

import pickle
import weakref
from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile
from typing import Generic, TypeVar

T = TypeVar("T")
_BYTES_IN_MEMORY = 4_000_000


class Spool(Generic[T]):
    """Keeps all the `items`, in a nameless temporary file that only this process can read."""

    def __init__(self, items: Iterable[T]) -> None:
        self._file = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._starts = []
        for item in items:
            self._starts.append(self._file.tell())
            pickle.dump(item, self._file)

    def __iter__(self) -> Iterator[T]:
        for start in self._starts:
            self._file.seek(start)
            yield pickle.load(self._file)
