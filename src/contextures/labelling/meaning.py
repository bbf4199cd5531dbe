"""What a typed text means: the answer that Enter saves, and the others that may be chosen."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.labelling.known import KnownLabels, as_numbers
from contextures.labelling.label_parts import LabelParts
from contextures.labelling.typed_numbers import stored_number
from contextures.runtime.errors import InputError

_LONGEST_ANSWER = 200
_MOST_COMPLETIONS = 30  # more are found by typing on
_STARTS_AS_AMOUNT = re.compile(r"[-+$€£¥]?\d+[.,]\d")  # as 1.2k does, and 2fa does not
_PLAIN_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?")
_UNWRITABLE = re.compile("[\0\ud800-\udfff]")  # a zero byte, or half of an emoji


@dataclass(frozen=True)
class Choice:
    """`caption` is for its button, and `note` says what taking it does."""

    label: str
    caption: str
    note: str
    is_new: bool = False


@dataclass(frozen=True)
class Meaning:
    """Enter takes the first of the `choices`, unless there is a `refusal` that says why not."""

    choices: list[Choice]
    refusal: str = ""

    @classmethod
    def only(cls, label: str, note: str) -> "Meaning":
        return cls([Choice(label, label, note)])

    def label(self) -> str:
        if self.refusal:
            raise InputError(self.refusal)
        return self.choices[0].label


def meaning_of(typed: str, known: KnownLabels, keys: Mapping[str, str], decimal: str) -> Meaning:
    """`keys` holds the key of each class that has one, even if the class has no label now."""
    try:
        text = tidied(typed)
        if known.are_numbers or _is_first_number(text, known):
            return _as_number(text, known, decimal)
        return _as_class(text, known, keys)
    except InputError as error:
        return Meaning([], str(error))


def meaning_of_tags(
    typed: str, known: KnownLabels, keys: Mapping[str, str], parts: LabelParts
) -> Meaning:
    """One tag is read as a class is. Of several, each is taken as `fit` would read it."""
    names = parts.split(typed)
    if len(names) == 1 or not typed.strip():
        return meaning_of("".join(names), known, keys, ".")
    try:
        label = parts.join(known.class_of(tidied(name)) for name in names)
    except InputError as error:
        return Meaning([], str(error))
    return Meaning.only(label, f"Saves {parts.in_words(label)}")


def checked_choice(label: str, known: KnownLabels) -> str:
    """Return a label that was chosen, and so is not to be understood a second time."""
    if known.task and known.are_numbers and not _has_unit(label, known):
        return stored_number(label, ".")
    text = tidied(label)
    known.class_of(text)  # it refuses what would be read as a gap
    return text


def _has_unit(text: str, known: KnownLabels) -> bool:
    return known.have_units and not _is_number(text) and known.reads_as_amount(text)


def tidied(typed: str) -> str:
    if _UNWRITABLE.search(typed):
        raise InputError("That holds a broken character, which a file cannot store.")
    (text,) = cells.written_text(pd.Series([typed]))[1]
    if not text or len(text) > _LONGEST_ANSWER:
        raise InputError(
            f"An answer needs 1 to {_LONGEST_ANSWER} characters. To give none, skip the row."
        )
    return str(text)


def _is_first_number(text: str, known: KnownLabels) -> bool:
    if known.task or known.classes:
        return False
    return bool(_STARTS_AS_AMOUNT.match(text)) or _is_number(text)


def _is_number(text: str) -> bool:
    return bool(np.isfinite(as_numbers([text])[0]))


def _as_number(text: str, known: KnownLabels, decimal: str) -> Meaning:
    if not known.task and re.fullmatch(cells.PADDED_CODE, text):
        return _as_code(text, known)
    if _has_unit(with_point := text.replace(decimal, "."), known):
        return Meaning.only(with_point, f"Saves {with_point}")
    try:
        number = stored_number(text, decimal)
    except InputError as error:
        return Meaning([] if _is_number(text) else _way_to_classes(text, known), str(error))
    if not known.task and decimal == "." and _PLAIN_NUMBER.fullmatch(text):
        number = text  # it may be a code: 2.10 keeps its zero, and a long one all its digits
    has_decimal_comma = decimal == "," and "." in number
    return Meaning.only(number, f"Saves {number}" + ", with a decimal point" * has_decimal_comma)


def _as_code(text: str, known: KnownLabels) -> Meaning:
    if (known.numbers % 1 == 0).all():
        return Meaning.only(text, f"Saves the code {text}, which makes the answers classes")
    refusal = f"“{text}” is a code, and the other answers are amounts. Leave out the first zero."
    return Meaning(_way_to_classes(text, known), refusal)


def _way_to_classes(text: str, known: KnownLabels) -> list[Choice]:
    """One word among numbers makes classes of them all, so it is saved only if it is chosen."""
    if not known.task:
        with suppress(InputError):  # among many numbers, `fit` would refuse it
            known.class_of(text)
            note = f"Saves “{text}”, and makes a class of each number"
            return [Choice(text, f"Add “{text}”, and treat all answers as classes", note, True)]
    return []


def _as_class(text: str, known: KnownLabels, keys: Mapping[str, str]) -> Meaning:
    """A class's own name comes first, then a key, then the class as `fit` would read the text."""
    names = list(dict.fromkeys([*keys, *known.classes]))
    if text in names:
        labels = [text]
    else:
        labels = [name for name, key in keys.items() if key == text] + [known.class_of(text)]
    labels = list(dict.fromkeys(labels + _completions(text, names)))
    return Meaning([_class_choice(label, label not in names) for label in labels])


def _class_choice(label: str, is_new: bool) -> Choice:
    if is_new:
        return Choice(label, f"Add “{label}”", f"Saves the new class “{label}”", True)
    return Choice(label, label, f"Saves “{label}”")


def _completions(text: str, names: list[str]) -> list[str]:
    """Return the classes that hold the text. Those that start with it come first."""
    wanted = _searchable(text)
    found = [name for name in names if wanted in _searchable(name)]
    found.sort(key=lambda name: (not _searchable(name).startswith(wanted), len(name)))
    return found[:_MOST_COMPLETIONS]


def _searchable(text: str) -> str:
    return re.sub("[_-]", " ", text.casefold())
