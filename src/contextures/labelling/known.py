"""The labels so far, whose cells are read just as `fit` will read them."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.data.labels.amounts import label_numbers
from contextures.data.labels.hints import Hints
from contextures.data.labels.reading import distinct_labels, read_target
from contextures.runtime.advice import (
    also,
    in_lines,
    retry,
)
from contextures.runtime.errors import InputError
from contextures.runtime.notices import holding
from contextures.runtime.types import Array


def as_numbers(texts: list[str]) -> Array:
    """Return the number that `fit` would read in each of the stored texts, or NaN."""
    return cells.parse_numbers(pd.Series(texts, dtype="string[pyarrow]"), None)


def implied_task(task: str | None, classes: object, find: object) -> str | None:
    """Classes that are given beforehand, or one to find, rule out amounts."""
    if classes is None and find is None:
        return task
    if task == "regression":
        raise InputError(retry("Numbers have no classes. To label with those", task=None))
    return task or "classification"


@dataclass(frozen=True)
class KnownLabels:
    """`texts` has one entry for each label or tag, after one for each of `n_listed` classes."""

    texts: list[str]
    target: str
    task: str | None
    real_labels: Sequence[Any] = ()
    n_listed: int = 0

    def with_listed(self, names: Sequence[str]) -> "KnownLabels":
        """Add classes that exist even without a label. They come first."""
        return replace(self, texts=[*names, *self.texts], n_listed=self.n_listed + len(names))

    @cached_property
    def numbers(self) -> Array:
        """The number in each distinct label that is no gap, or NaN for a word."""
        distinct = pd.Series(list(set(self.texts)), dtype="string[pyarrow]")
        is_gap = cells.is_number_gap(distinct) & ~distinct.isin(list(self.classes)).to_numpy(bool)
        return as_numbers(list(distinct[~is_gap]))

    @cached_property
    def have_units(self) -> bool:
        """Whether the labels are amounts such as 250 mm, so that an answer may have a unit too."""
        distinct = pd.Series(list(set(self.texts)), dtype="string[pyarrow]")
        _, unit = label_numbers(distinct, np.ones(len(distinct)), None)
        return bool(unit) and not self.classes

    def reads_as_amount(self, text: str) -> bool:
        with suppress(InputError):
            values, are_classes = replace(self, texts=[*self.texts, text])._read()
            return not are_classes and bool(np.isfinite(values[-1]))
        return False

    @cached_property
    def are_numbers(self) -> bool:
        """Whether answers are typed as numbers. `fit` may still take a few of those for classes."""
        if self.task or not len(self.numbers):
            return self.task == "regression"
        if not self.classes:
            return self.have_units or bool(np.isfinite(self.numbers).any())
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
        listed = Counter(values[: self.n_listed])
        return {
            each.most_common(1)[0][0]: each.total() - listed[value]
            for value, each in spellings.items()
        }

    def spellings_of(self, name: str) -> set[str]:
        """Return all the texts that `fit` reads as this class."""
        if name not in self.texts:
            return {name}
        values = self._read()[0]
        return {self.texts[at] for at in np.flatnonzero(values == values[self.texts.index(name)])}

    def class_of(self, text: str) -> str:
        """Return the class that `fit` would put one more label in, which is `text` if it is new."""
        return self.classes_of([text])[0]

    def classes_of(self, texts: Sequence[str]) -> list[str]:
        """Return the class of each of several more labels. A new one takes its first spelling."""
        more, n_known = replace(self, texts=[*self.texts, *texts]), len(self.texts)
        values = more._read()[0] if more._has_label() else np.full(len(more.texts), None)
        known = zip(values, self.texts, strict=False)
        names = {value: text for value, text in known if text in self.classes}
        for value, text in zip(values[n_known:], texts, strict=True):
            if pd.isna(value):
                raise InputError(
                    in_lines(
                        f"Here “{text}” would count as no answer. To give none, skip the row.",
                        retry("If it is a class, start the page anew", real_labels=also(text)),
                    )
                )
            names.setdefault(value, text)
        return [names[value] for value in values[n_known:]]

    def only_changes_case(self, old: str, new: str) -> bool:
        """Say whether `new` is the class of `old` in another case. For AA and Aa it is not."""
        if old == new or old.casefold() != new.casefold() or self.are_numbers:
            return False
        return self.class_of(old) == self.class_of(new)

    @property
    def _hints(self) -> Hints:
        return Hints(self.real_labels, gaps_are_empty=True)

    def _has_label(self) -> bool:
        column = pd.Series(self.texts, dtype=object)
        return bool((distinct_labels(column, self.target, self.task, self._hints)[1] != "").any())

    def _read(self) -> tuple[Array, bool]:
        with holding():
            column = pd.Series(self.texts, dtype=object)
            return read_target(column, self.target, self.task, hints=self._hints)
