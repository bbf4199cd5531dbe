"""The labels so far, read just as `fit` will read them."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.data.labels.reading import read_target
from contextures.runtime.errors import InputError, argument
from contextures.runtime.notices import holding
from contextures.runtime.types import Array


def as_numbers(texts: list[str]) -> Array:
    """Return the number that `fit` would read in each of the stored texts, or NaN."""
    return cells.parse_numbers(pd.Series(texts, dtype="string[pyarrow]"), None)


@dataclass(frozen=True)
class KnownLabels:
    """`texts` has one entry for each labelled row."""

    texts: list[str]
    target: str
    task: str | None

    @cached_property
    def numbers(self) -> Array:
        """The number in each distinct label that is no gap, or NaN for a word."""
        distinct = pd.Series(list(set(self.texts)), dtype="string[pyarrow]")
        return as_numbers(list(distinct[~cells.is_number_gap(distinct)]))

    @cached_property
    def are_numbers(self) -> bool:
        """Whether answers are typed as numbers. `fit` may still take a few of those for classes."""
        if self.task or not len(self.numbers):
            return self.task == "regression"
        if not self.classes:
            return bool(np.isfinite(self.numbers).any())
        has_codes = pd.Series(list(self.classes)).str.fullmatch(cells.PADDED_CODE).any()
        return bool(np.isfinite(self.numbers).all() and not has_codes)

    @cached_property
    def classes(self) -> dict[str, int]:
        """The size of each class, under its commonest spelling. It is empty for amounts."""
        try:
            values, are_classes = self._read()
        except InputError:  # there are no labels, or the page shows this as its problem
            return {}
        if not are_classes:
            return {}
        spellings: dict[object, Counter[str]] = {}
        for (value, text), count in Counter(zip(values, self.texts, strict=True)).items():
            if not pd.isna(value):
                spellings.setdefault(value, Counter())[text] = count
        return {each.most_common(1)[0][0]: each.total() for each in spellings.values()}

    def class_of(self, text: str) -> str:
        """Return the class that `fit` would put one more label in, which is `text` if it is new."""
        values, _ = replace(self, texts=[*self.texts, text])._read()
        if pd.isna(values[-1]):
            raise InputError(
                f"Here “{text}” would count as no answer. Skip the row, or pass "
                + argument("task='classification'")
                + " and name the class in another way."
            )
        alike = {self.texts[at] for at in np.flatnonzero(values[:-1] == values[-1])}
        return next((name for name in self.classes if name in alike), text)

    def only_changes_case(self, old: str, new: str) -> bool:
        """Say whether `new` is the class of `old` in another case. For AA and Aa it is not."""
        if old == new or old.casefold() != new.casefold() or self.are_numbers:
            return False
        return self.class_of(old) == self.class_of(new)

    def _read(self) -> tuple[Array, bool]:
        with holding():
            return read_target(pd.Series(self.texts, dtype=object), self.target, self.task)
