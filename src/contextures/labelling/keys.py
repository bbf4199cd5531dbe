"""The digit that answers with each class. Once it is given, it stays, even over a restart."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from contextures.data.cells.spellings import class_meanings
from contextures.labelling.known import KnownLabels, as_numbers
from contextures.store.atomic import new_file

_DIGITS = tuple("1234567890")


class Keys:
    """`by_class` holds the keys in the order in which they were given."""

    def __init__(self, answers: Path, is_resumed: bool) -> None:
        """The keys of an earlier sitting hold only if it `is_resumed`, with its answers."""
        answers = answers.resolve()
        self._path = answers.with_name(f".{answers.name}.keys")
        self._saved = _read(self._path) if is_resumed else None
        self.by_class = dict(self._saved or {})

    def give_to(self, known: KnownLabels) -> None:
        """Give a key to each class that lacks one, as long as some are free."""
        if known.are_numbers:
            return
        self._follow_spellings(list(known.classes))
        new = [name for name in known.classes if name not in self.by_class]
        if not new:
            return
        if known.task:  # without one, a digit may start an amount
            taken = self.by_class.values()
            self.by_class |= {name: name for name in new if name in _DIGITS and name not in taken}
        # A class that is a number gets no other digit, which would be mistaken for it.
        words = [
            name for name, number in zip(new, as_numbers(new), strict=True) if np.isnan(number)
        ]
        unfit = {*self.by_class.values(), *known.classes, *starts_of_numbers(known)}
        free = [digit for digit in _DIGITS if digit not in unfit]
        for name in words[: len(free)]:
            self.by_class[name] = name[0] if name[0] in free else free[0]
            free.remove(self.by_class[name])

    def save(self) -> None:
        """The answer is on disk by now, so a failure here only waits for the next one."""
        if self.by_class != self._saved:
            with suppress(OSError):
                with new_file(self._path) as draft:
                    draft.write_text(json.dumps(self.by_class), encoding="utf-8")
                self._saved = dict(self.by_class)

    def _follow_spellings(self, classes: list[str]) -> None:
        """Pass the key of a spelling that is no longer in use to the one that took its place."""
        unused = [name for name in self.by_class if name not in classes]
        keyless = [name for name in classes if name not in self.by_class]
        if not (unused and keyless):
            return
        names = pd.Series(unused + keyless, dtype="string[pyarrow]")
        meanings = dict(zip(names, class_meanings(names, np.ones(len(names))), strict=True))
        heirs = {meanings[name]: name for name in keyless}
        renamed = {name: heirs.pop(meanings[name], name) for name in unused}
        self.by_class = {renamed.get(name, name): key for name, key in self.by_class.items()}


def starts_of_numbers(known: KnownLabels) -> set[str]:
    """Return the first digits of classes such as 12. As keys, they wait for Enter."""
    longer = [name for name in known.classes if len(name) > 1 and name[0] in _DIGITS]
    return {
        name[0]
        for name, number in zip(longer, as_numbers(longer), strict=True)
        if np.isfinite(number)
    }


def _read(path: Path) -> dict[str, str] | None:
    """Return None for a file that is missing or damaged, since keys can be given anew."""
    try:
        keys = dict(json.loads(path.read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError):
        return None
    return {name: key for name, key in keys.items() if key in _DIGITS}
