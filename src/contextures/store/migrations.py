"""Bringing a model of an earlier format version up to the current one.

A migration rewrites the packed tree before any object is built, so it depends on no class. To
change the format, raise `FORMAT_VERSION`, add the step from the version before, and write fixtures
of the new version. The earlier fixtures then test the step.
"""

from collections.abc import Callable
from typing import Any

from contextures.runtime.types import Array

FORMAT_VERSION = 4

#: Takes the packed tree and its arrays by key, and returns the tree. It may add arrays.
Migration = Callable[[Any, dict[str, Array]], Any]

#: For each earlier version, the step to the next.
MIGRATIONS: dict[int, Migration] = {
    1: lambda tree, _: tree,  # version 2 only adds classes, and fields that have defaults
    2: lambda tree, _: tree,  # and so does version 3
    3: lambda tree, _: tree,  # and version 4
}


def migrated(tree: Any, arrays: dict[str, Array], version: int) -> Any:
    """Return the packed `tree` of a model of format `version`, in the current format."""
    while version != FORMAT_VERSION:
        if version not in MIGRATIONS:
            raise ValueError("its format version is unknown")
        tree = MIGRATIONS[version](tree, arrays)
        version += 1
    return tree
