import sqlite3
import stat
import zlib
from contextlib import closing

import numpy as np
import pytest

from contextures import InputError
from contextures.store.vector_cache import Entry, content_key, open_cache


def entries(numbers):
    return {b"%d" % number: Entry(np.full(500, number, np.float32), False) for number in numbers}


def test_a_full_cache_drops_what_was_used_longest_ago(vector_cache, monkeypatch):
    monkeypatch.setenv("CONTEXTURES_CACHE_SIZE", "400KB")
    for start in range(0, 400, 10):
        with open_cache() as cache:
            cache.put(entries(range(start, start + 10)))
            cache.get([b"0"])
    with open_cache() as cache:
        found = cache.get([b"0", b"1", b"399"])
    assert set(found) == {b"0", b"399"} and (found[b"399"].vector == 399).all()
    assert (vector_cache / "vectors.sqlite").stat().st_size <= 410_000


@pytest.mark.parametrize("fault", ["not a folder", "not a database", "off"])
def test_a_cache_that_cannot_be_used_is_skipped(fault, vector_cache, monkeypatch):
    vector_cache.parent.mkdir(exist_ok=True)
    if fault == "not a folder":
        vector_cache.write_text("a file")
    elif fault == "not a database":
        vector_cache.mkdir()
        (vector_cache / "vectors.sqlite").write_text("damaged" * 100)
    else:
        monkeypatch.setenv("CONTEXTURES_CACHE_SIZE", "0")
    with open_cache() as cache:
        cache.put(entries([1]))
        assert cache.get([b"1"]) == {}


def test_the_entries_of_earlier_releases_are_dropped(vector_cache):
    file = vector_cache / "vectors.sqlite"
    vector_cache.mkdir(parents=True)
    content = np.ones(250_000, "<f4").tobytes()
    with closing(sqlite3.connect(file)) as earlier, earlier:
        earlier.executescript("""
            PRAGMA auto_vacuum = FULL;
            CREATE TABLE vectors (key BLOB PRIMARY KEY, used, truncated, checksum, vector);
            CREATE INDEX by_use ON vectors (used);
        """)
        row = b"1", zlib.crc32(content), content
        earlier.execute("INSERT INTO vectors VALUES (?, 0, 0, ?, ?)", row)
    with open_cache() as cache:
        assert cache.get([b"1"]) == {}
        cache.put(entries([2]))
        assert set(cache.get([b"2"])) == {b"2"}
    assert file.stat().st_size < len(content) / 10


@pytest.mark.parametrize("existed", [False, True])
def test_only_the_owner_may_read_the_cache(vector_cache, existed):
    vector_cache.mkdir(parents=True)
    vector_cache.chmod(0o755)
    if existed:
        (vector_cache / "vectors.sqlite").touch()
        (vector_cache / "vectors.sqlite").chmod(0o644)
    with open_cache() as cache:
        cache.put(entries([1]))
        cache.connection.execute("DELETE FROM entries")  # the journal lasts until the commit
        modes = {file.name: stat.S_IMODE(file.stat().st_mode) for file in vector_cache.iterdir()}
    assert modes == {"vectors.sqlite": 0o600, "vectors.sqlite-journal": 0o600}
    assert stat.S_IMODE(vector_cache.stat().st_mode) == 0o755


def test_a_bad_size_names_its_variable(monkeypatch):
    monkeypatch.setenv("CONTEXTURES_CACHE_SIZE", "plenty")
    with pytest.raises(InputError, match="CONTEXTURES_CACHE_SIZE"), open_cache():
        pass


def test_a_file_is_known_by_its_content_and_the_model(tmp_path):
    for name, content in {"a": "same", "b": "same", "c": "other"}.items():
        (tmp_path / name).write_text(content)
    first, copy, other = (content_key(b"model", tmp_path / name, False) for name in "abc")
    assert first == copy != other
    assert content_key(b"another model", tmp_path / "a", False) != first
