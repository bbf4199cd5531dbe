"""What every pretrained model does around its network: keep the vectors, and say what it missed."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from contextures.runtime.deadline import stop_if_late
from contextures.runtime.errors import listing
from contextures.runtime.notices import Code, notify_count
from contextures.runtime.progress import stage
from contextures.runtime.types import Array
from contextures.store.vector_cache import Entry, content_key, open_caches

#: Some items' entries, by the items' numbers. One that cannot be read has none.
Found = dict[int, Entry]

_MOST_NAMED_FILES = 50


def stored_vectors(
    recipe: bytes, items: list[Any], is_text: bool, run: Callable[[list[Any]], Iterator[Found]]
) -> list[Entry | None]:
    """Return each item's entry. `run` makes those that no cache has, and each is kept at once.

    `recipe` describes everything but the item that shapes a vector.
    """
    keys = _keys(recipe, items, is_text)
    entries: dict[bytes, Entry] = {}
    with open_caches() as caches:
        for cache in caches:
            entries |= cache.get(keys)
        missing = {key: item for key, item in zip(keys, items, strict=True) if key not in entries}
        missing_keys = list(missing)
        for found in run(list(missing.values())) if missing else ():
            new = {missing_keys[row]: entry for row, entry in found.items()}
            for cache in caches:
                cache.put(new)
            entries |= new
    return [entries.get(key) for key in keys]


def _keys(recipe: bytes, items: list[Any], is_text: bool) -> list[bytes]:
    """A file's key takes reading it whole, which for a large folder is long work."""
    if is_text:
        return [content_key(recipe, item, is_text) for item in items]
    keys = []
    with stage("Looking for the files in the cache", len(items)) as advance:
        for item in items:
            stop_if_late()
            keys.append(content_key(recipe, item, is_text))
            advance()
    return keys


def note_cut(count: int, kept: str) -> None:
    if count:
        detail = f"were cut to their first {kept}."
        notify_count(Code.TRUNCATED_INPUTS, "Truncated inputs", count, detail)


def note_unreadable(items: list[Any], vectors: Array) -> None:
    unreadable = np.flatnonzero(np.isnan(vectors[:, 0]))
    if len(unreadable):
        names = listing((str(items[row]) for row in unreadable), _MOST_NAMED_FILES)
        notify_count(
            Code.SKIPPED_FILES,
            "Files that cannot be read or are too short",
            len(unreadable),
            "in all. A folder's are skipped, and a table's count as gaps.",
            quoting=f"They include {names}.",
        )
