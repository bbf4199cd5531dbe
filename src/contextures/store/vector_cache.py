"""The vectors that pretrained models have made, kept on disk so that none is made twice.

It is one SQLite file, which several processes can share. Any fault with it only means that the
vectors are computed again. Long work keeps a second such file among its checkpoints.
"""

import hashlib
import math
import os
import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from contextures.runtime.errors import InputError
from contextures.runtime.resources import blocks, parse_bytes
from contextures.runtime.types import Array
from contextures.store.checkpoints import claim

FOLDER_VARIABLE = "CONTEXTURES_CACHE"
SIZE_VARIABLE = "CONTEXTURES_CACHE_SIZE"

_FILE = "vectors.sqlite"
_CHECKPOINT_FILE = "embedded.sqlite"
_USUAL_SIZE = "2GB"  # about a million vectors of a small text model
_KEYS_IN_A_QUERY = 900  # old builds of SQLite take at most 999 parameters
_WAIT_SECONDS = 2  # for another process's write; computing is better than a long wait
_SHARE_KEPT_WHEN_FULL = 0.9  # so that the next few writes need no clearing
_FAULTS = (sqlite3.Error, OSError)
_OWNER_ONLY = 0o600  # vectors reveal their texts. SQLite gives a journal the mode of its file
# The table "vectors" is of releases in which threads could store wrong vectors. It is never read.
_SCHEMA = """
    PRAGMA auto_vacuum = FULL;
    PRAGMA synchronous = OFF;
    DROP TABLE IF EXISTS vectors;
    CREATE TABLE IF NOT EXISTS entries (
        key BLOB PRIMARY KEY, used REAL, truncated INTEGER, checksum INTEGER, vector BLOB
    );
    CREATE INDEX IF NOT EXISTS entries_by_use ON entries (used);
"""

_checkpoint: ContextVar[Path | None] = ContextVar("checkpoint of vectors", default=None)


@dataclass(frozen=True)
class Entry:
    """A float32 vector, and whether its input was cut short."""

    vector: Array
    truncated: bool


def content_key(recipe: bytes, item: Any, is_text: bool) -> bytes:
    """Return a digest of a model's `recipe` and of a text, file, sound, image or array."""
    digest = hashlib.sha256(recipe)
    if is_text:
        digest.update(item.encode(errors="surrogatepass"))
    elif isinstance(item, str | os.PathLike):
        try:
            with Path(item).open("rb") as file:
                digest.update(b"file" + hashlib.file_digest(file, "sha256").digest())
        except OSError:  # the model will not read it either, so nothing is kept under this key
            digest.update(b"unreadable")
    elif hasattr(item, "rate"):  # samples mean nothing without it
        return content_key(recipe + f"{item.rate} Hz".encode(), item.source, is_text)
    else:
        values = np.ascontiguousarray(item)
        # A Pillow image's values mean nothing without its mode and its palette.
        palette = item.getpalette() if hasattr(item, "getpalette") else None
        form = values.shape, values.dtype.str, getattr(item, "info", None), palette
        digest.update(repr((*form, str(getattr(item, "mode", "")))).encode() + values.tobytes())
    return digest.digest()


class VectorCache:
    """Holds at most `size` bytes, and drops first what was used longest ago."""

    def __init__(self, connection: sqlite3.Connection | None, size: float) -> None:
        self.connection = connection
        self.size = size

    def get(self, keys: list[bytes]) -> dict[bytes, Entry]:
        found: dict[bytes, Entry] = {}
        with self._using() as connection:
            for at in blocks(len(keys), _KEYS_IN_A_QUERY) if connection else ():
                found |= _stored(connection, keys[at])
        with self._using() as connection:
            if connection and found:
                uses = [(time.time(), key) for key in found]
                connection.executemany("UPDATE entries SET used = ? WHERE key = ?", uses)
        return found

    def put(self, entries: dict[bytes, Entry]) -> None:
        rows = []
        for key, entry in entries.items():
            content = entry.vector.astype("<f4").tobytes()
            rows.append((key, time.time(), entry.truncated, zlib.crc32(content), content))
        with self._using() as connection:
            if connection:
                connection.executemany("REPLACE INTO entries VALUES (?, ?, ?, ?, ?)", rows)
                self._make_room(connection)

    def _make_room(self, connection: sqlite3.Connection) -> None:
        query = "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()"
        (size,) = connection.execute(query).fetchone()
        if size <= self.size:
            return
        (count,) = connection.execute("SELECT count(*) FROM entries").fetchone()
        n_dropped = count - int(count * _SHARE_KEPT_WHEN_FULL * self.size / size)
        oldest = "SELECT key FROM entries ORDER BY used LIMIT ?"
        connection.execute(f"DELETE FROM entries WHERE key IN ({oldest})", (n_dropped,))

    @contextmanager
    def _using(self) -> Iterator[Any]:
        """Yield the connection in a transaction, or None. After a fault, it is not used again."""
        try:
            with self.connection or nullcontext():
                yield self.connection
        except _FAULTS:
            self.connection = None


@contextmanager
def keeping_vectors(checkpoints: Path | None, resume: bool = True) -> Iterator[None]:
    """Keep the vectors that are made inside in a folder of `checkpoints` too, without a bound.

    Without a folder, any that the work around has named stays in use.
    """
    file = checkpoints / _CHECKPOINT_FILE if checkpoints else _checkpoint.get()
    if file and not resume:
        for stale in (file, _journal(file)):
            stale.unlink(missing_ok=True)
    token = _checkpoint.set(file)
    try:
        yield
    finally:
        _checkpoint.reset(token)


@contextmanager
def open_caches() -> Iterator[list[VectorCache]]:
    """Yield the user's cache, and that of any checkpoints."""
    with open_cache() as own:
        if (file := _checkpoint.get()) is None:
            yield [own]
            return
        claim(file)
        claim(_journal(file))
        with _opened(file, math.inf) as kept:
            yield [own, kept]


def open_cache() -> AbstractContextManager[VectorCache]:
    """Open the user's cache, or one that keeps nothing if that is off."""
    size = _size()
    return _opened(cache_folder() / _FILE, size) if size else nullcontext(VectorCache(None, 0))


@contextmanager
def _opened(file: Path, size: float) -> Iterator[VectorCache]:
    """Yield the cache in `file`, or one that keeps nothing if that cannot be opened."""
    connection = None
    with suppress(*_FAULTS):
        _make_private(file)
        connection = sqlite3.connect(file, timeout=_WAIT_SECONDS)
        connection.executescript(_SCHEMA)
    try:
        yield VectorCache(connection, size)
    finally:
        if connection:
            connection.close()


def _make_private(file: Path) -> None:
    """Let only its owner read the file. A folder that exists keeps its mode."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.touch(_OWNER_ONLY)
    file.chmod(_OWNER_ONLY)
    with suppress(FileNotFoundError):  # a killed process may have left one
        _journal(file).chmod(_OWNER_ONLY)


def _journal(file: Path) -> Path:
    return file.with_name(f"{file.name}-journal")


def cache_folder() -> Path:
    if os.environ.get(FOLDER_VARIABLE):
        return Path(os.environ[FOLDER_VARIABLE]).expanduser()
    return platformdirs.user_cache_path("contextures", appauthor=False)


def _size() -> float:
    setting = os.environ.get(SIZE_VARIABLE) or _USUAL_SIZE
    if setting.strip() == "0":
        return 0
    try:
        return parse_bytes(setting)
    except InputError as error:
        raise InputError(f"{SIZE_VARIABLE} must be like 500MB, or 0; not {setting!r}.") from error


def _stored(connection: sqlite3.Connection, keys: list[bytes]) -> dict[bytes, Entry]:
    """Return the entries under `keys`, without any that a crash has damaged."""
    marks = ", ".join("?" * len(keys))
    query = f"SELECT key, truncated, checksum, vector FROM entries WHERE key IN ({marks})"
    return {
        key: Entry(np.frombuffer(content, "<f4"), bool(truncated))
        for key, truncated, checksum, content in connection.execute(query, keys)
        if zlib.crc32(content) == checksum
    }
