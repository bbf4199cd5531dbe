"""The digit that answers with each class. Once it is given, it stays."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from contextures.data.cells.spellings import class_meanings
from contextures.labelling.known import KnownLabels, as_numbers

DIGITS = tuple("1234567890")


def with_new_keys(given: Mapping[str, str], known: KnownLabels) -> dict[str, str]:
    """Give a key to each class that lacks one, as long as some are free."""
    if known.are_numbers:
        return dict(given)
    keys = _following_spellings(given, list(known.classes))
    new = [name for name in known.classes if name not in keys]
    if not new:
        return keys
    if known.task:  # without one, a digit may start an amount
        keys |= {name: name for name in new if name in DIGITS and name not in keys.values()}
    # A class that is a number gets no other digit, which would be mistaken for it.
    words = [name for name, number in zip(new, as_numbers(new), strict=True) if np.isnan(number)]
    unfit = {*keys.values(), *known.classes, *starts_of_numbers(known)}
    free = [digit for digit in DIGITS if digit not in unfit]
    for name in words[: len(free)]:
        keys[name] = name[0] if name[0] in free else free[0]
        free.remove(keys[name])
    return keys


def _following_spellings(keys: Mapping[str, str], classes: list[str]) -> dict[str, str]:
    """Pass the key of a spelling that is no longer in use to the one that took its place."""
    unused = [name for name in keys if name not in classes]
    keyless = [name for name in classes if name not in keys]
    if not (unused and keyless):
        return dict(keys)
    names = pd.Series(unused + keyless, dtype="string[pyarrow]")
    meanings = dict(zip(names, class_meanings(names, np.ones(len(names))), strict=True))
    heirs = {meanings[name]: name for name in keyless}
    renamed = {name: heirs.pop(meanings[name], name) for name in unused}
    return {renamed.get(name, name): key for name, key in keys.items()}


def starts_of_numbers(known: KnownLabels) -> set[str]:
    """Return the first digits of classes such as 12. As keys, they wait for Enter."""
    longer = [name for name in known.classes if len(name) > 1 and name[0] in DIGITS]
    return {
        name[0]
        for name, number in zip(longer, as_numbers(longer), strict=True)
        if np.isfinite(number)
    }
