"""Finding the classes that pickles of formats 1 to 3 name, which is by their modules of that time.

old_names.txt lists those. A module on the list answers for its names, whether or not it still
exists. Later pickles name no module, so the list does not grow.
"""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any


def _read_table() -> dict[str, dict[str, str]]:
    """Return each module's names, and where each one is. A saved class needs no place."""
    table: dict[str, dict[str, str]] = {}
    for line in Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            module, *entries = line.split()
            names = table.setdefault(f"contextures.{module}", {})
            for entry in entries:
                name, _, place = entry.partition("=")
                names[name] = place
    return table


_OLD_NAMES = _read_table()


class OldModules:
    """A finder for `sys.meta_path`, which is also the loader of the modules that are gone."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _OLD_NAMES:
            return None
        spec: Any = PathFinder.find_spec(name, path)
        if spec is None or spec.loader is None:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        spec.loader.create_module = self.create_module
        return spec

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        module = ModuleType(spec.name)
        vars(module)["__getattr__"] = lambda name: _look_up(spec.name, name)
        return module

    def exec_module(self, module: ModuleType) -> None:
        """A module that is gone has no code to run."""


def _look_up(module: str, name: str) -> Any:
    place = _OLD_NAMES[module].get(name)
    if place is None:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    if place:
        return resolve_name(place)
    from contextures.store.classes import saved_class  # not sooner, so that commands start at once

    return saved_class(name)


def answer_for_old_modules() -> None:
    sys.meta_path.insert(0, OldModules())
