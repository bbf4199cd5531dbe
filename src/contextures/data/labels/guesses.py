"""Reading a column of guesses, such as a language model's, in the terms of a target."""

import re
import unicodedata
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from contextures.core.labels import EncodedLabels
from contextures.data.cells import cells
from contextures.data.columns.table import name_key
from contextures.data.labels.amounts import label_numbers
from contextures.data.labels.merging import NamedColumn
from contextures.runtime.advice import in_lines, next_step
from contextures.runtime.errors import InputError, argument, listing
from contextures.runtime.notices import Code, holding, notify_count
from contextures.runtime.types import Array
from contextures.targets import Target

_ABSTENTIONS = {*cells.GAPS, "none", "unknown", "unsure", "unclear", "abstain", "skip", "-1"}
_REFUSAL = re.compile(r"\b(i|sorry|cannot|can't|unable|not sure|error|refus\w+|timeout)\b")
_MOST_WORDS_IN_A_CLASS = 3  # a longer answer that names no known class is free text
_TRUTH = dict.fromkeys(["true", "yes", "t", "y"], "1") | dict.fromkeys(
    ["false", "no", "f", "n"], "0"
)
_WRAPPING = " \t\r\n\"'`*_“”‘’„«»[]{}"
_ENDING = ".!。"
_PREAMBLE = re.compile(r"^\W*(label|answer|class|category|prediction|guess)\W*?[:=]", re.IGNORECASE)
_BEFORE_REASONS = re.compile(r"[.,;:!] |\n| [-–—(]")
_WHOLE_NUMBER = re.compile(r"(-?)0*([0-9]+)(\.0+)?")
_NONE, _OTHER = -1, -2  # in place of a class's position
_APART = "Only true labels can test guesses, so keep the two in columns of their own."
_FIRST_LABELS = 50  # enough for a first verdict
_MOST_QUOTED = 3
_LONGEST_QUOTE = 40


@dataclass(frozen=True, eq=False)
class Guesses:
    """An entry for each row. Where a guess `is_given`, `values` holds it as the `target` would.

    That is unless it `is_other`: a class that no true label has.
    """

    name: str | None
    target: Target
    values: Array
    is_given: Array
    is_other: Array

    def __getitem__(self, rows: Any) -> "Guesses":
        parts = {name: getattr(self, name)[rows] for name in ("values", "is_given", "is_other")}
        return replace(self, **parts)

    def as_labels(self) -> EncodedLabels:
        """Return the guesses that the target has a value for."""
        rows = np.flatnonzero(self.is_given & ~self.is_other)
        return EncodedLabels(rows, self.values[rows], self.target)

    def as_outputs(self) -> Array:
        """Return the outputs that stand for the guesses, with zeros where none do."""
        return self.target.encode(self.values) * (self.is_given & ~self.is_other)[:, None]


def read_guesses(column: NamedColumn, target: Target) -> Guesses:
    """Warn of the cells that are neither empty nor one of the target's values."""
    name = name_of(column)
    codes, text = cells.written_text(column.cells)
    counts = np.bincount(codes, minlength=len(text))
    if len(target.classes):
        found = _class_positions(text, target.classes)
        values, is_given = np.maximum(found, 0), (found >= 0) | (found == _OTHER)
        is_other = found == _OTHER
    else:
        answers = pd.Series([_answers(each)[-1] for each in text], dtype=text.dtype)
        numbers, _ = label_numbers(answers, counts, column.conventions.decimal)
        is_given = np.isfinite(numbers)
        values, is_other = np.where(is_given, numbers, 0.0), np.zeros(len(text), bool)
    is_unread = ~is_given & ~np.array([_key(each) in _ABSTENTIONS for each in text], bool)
    _note(name, text, counts * is_unread, "are free text or refusals", "They count as empty.")
    remedy = "The model cannot predict those. If they are real, label some of these rows."
    _note(name, text, counts * is_other, "name a class that no label has", remedy)
    return Guesses(name, target, values[codes], is_given[codes], is_other[codes])


def read_to_learn_from(column: NamedColumn, labels: EncodedLabels) -> Guesses:
    """Do as `read_guesses`, but refuse a column that cannot be the guesses of these `labels`."""
    check_takes_guesses(labels.target)
    check_some_are_given(column)
    guesses = read_guesses(column, labels.target)
    usable, where = guesses.as_labels(), _called(column)
    if not len(usable):
        found = [each[:_LONGEST_QUOTE] for each in cells.distinct_text(column.cells)[1] if each]
        wanted = listing(labels.target.classes.tolist()) or labels.target.noun
        raise InputError(
            f"{where} are {listing(found, _MOST_QUOTED)}, and the labels are {wanted}. None "
            "matches, so check the column, or write the guesses as the labels are."
        )
    if np.array_equal(usable.rows, labels.rows) and np.array_equal(usable.values, labels.values):
        raise InputError(f"{where} are a copy of the labels. {_APART}")
    return guesses


def may_be_guesses(column: NamedColumn, labels: EncodedLabels) -> bool:
    """Say whether it has guesses for unlabelled rows too, and foretells the labels as it stands."""
    if not labels.target.takes_guesses:
        return False
    with holding():
        guesses = read_guesses(column, labels.target)
    own = guesses[labels.rows]
    if not own.is_given.any():
        return False
    has_others = len(labels) == len(column.cells) or guesses.is_given.sum() > own.is_given.sum()
    misses = (own.as_outputs() - labels.targets)[own.is_given] ** 2
    return bool(has_others and misses.mean() < labels.targets.var(axis=0).mean())


def check_takes_guesses(target: Target | type[Target]) -> None:
    if not target.takes_guesses:
        raise InputError(
            f"{argument('guess')} does not work with {target.noun}. Leave it out, and the model "
            "reads the guesses as a column."
        )


def check_some_are_given(column: NamedColumn) -> None:
    if (cells.distinct_text(column.cells)[1] == "").all():
        remedy = f"Fill in some, or leave out {argument('guess')}."
        raise InputError(f"{_called(column)} are all empty. {remedy}")


def _called(column: NamedColumn) -> str:
    name = name_of(column)
    return "The guesses" if name is None else f"The guesses in {name!r}"


def check_is_not_the_target(guess: str, target: str) -> None:
    if name_key(guess) == name_key(target):
        raise InputError(f"{target!r} cannot be both the target and the guess. {_APART}")


def check_has_true_labels(is_labelled: Array) -> None:
    if not is_labelled.any():
        cause = "No row has a true label, and only those can correct or test the guesses."
        step = next_step("Label some first", "suggest", n=_FIRST_LABELS, check=1.0)
        raise InputError(in_lines(cause, step or f"Label {_FIRST_LABELS} random rows first."))


def name_of(column: NamedColumn) -> str | None:
    return column.cells.name if isinstance(column.cells.name, str) else None


def guessed_names(column: pd.Series) -> Array:
    """Number the classes that the guesses name, before any label does. No guess gets −1."""
    codes, text = cells.written_text(column)
    keys = [_key(_answers(each)[-1]) for each in text]
    names = np.array([key if _may_be_a_class(key) else None for key in keys], object)
    return pd.factorize(names)[0][codes]


def _class_positions(text: pd.Series, classes: Array) -> Array:
    names = [cells.cell_text(each) for each in classes.tolist()]
    exact = {name: position for position, name in enumerate(names)}
    keys = [_key(name) for name in names]
    truth = _TRUTH if {_TRUTH.get(key, key) for key in keys} <= {"0", "1"} else {}
    keys = [truth.get(key, key) for key in keys]
    loose = {key: position for position, key in enumerate(keys) if key and keys.count(key) == 1}

    def position_of(guess: str) -> int:
        for answer in _answers(guess):
            key = _key(answer)
            found = exact.get(answer, loose.get(truth.get(key, key)))
            if found is not None:
                return found
        return _OTHER if _may_be_a_class(key) else _NONE

    return np.array([position_of(guess) for guess in text], np.int64)


def _answers(guess: str) -> list[str]:
    """Return a guess as it stands, then without "Label:" and the like, then without its reasons."""
    whole = _bare(_PREAMBLE.sub("", guess))
    return [guess, whole, _bare(_BEFORE_REASONS.split(whole, maxsplit=1)[0])]


def _bare(text: str) -> str:
    return text.lstrip(_WRAPPING).rstrip(_WRAPPING + _ENDING)


def _key(text: str) -> str:
    """Return what is equal for the spellings of one class."""
    key = _bare(unicodedata.normalize("NFKC", text).casefold())
    if number := _WHOLE_NUMBER.fullmatch(key):
        return number[1] + number[2]
    return " ".join(re.sub(r"(?<=\w)[_-](?=\w)", " ", key).split())


def _may_be_a_class(key: str) -> bool:
    is_short = len(key.split()) <= _MOST_WORDS_IN_A_CLASS
    return is_short and key not in _ABSTENTIONS and not _REFUSAL.search(key)


def _note(name: str | None, text: pd.Series, counts: Array, finding: str, remedy: str) -> None:
    if not counts.any():
        return
    commonest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    examples = [each[:_LONGEST_QUOTE] for each in text.iloc[commonest[:_MOST_QUOTED]]]
    notify_count(
        Code.ODD_GUESSES,
        f"Guesses that {finding}",
        int(counts.sum()),
        f"in all. {remedy}",
        name,
        quoting=f"The commonest: {listing(examples)}.",
    )
