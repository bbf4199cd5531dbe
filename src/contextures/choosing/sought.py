"""Which labels are the class that a search is for, however either is spelt."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np
import pandas as pd

from contextures.core.labels import EncodedLabels
from contextures.data.cells.cells import cell_text
from contextures.data.cells.spellings import class_meanings
from contextures.runtime.advice import in_lines, retry
from contextures.runtime.errors import InputError, argument, listing
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array
from contextures.targets import Loss

_TYPO_LIKENESS = 0.8
_MOST_WHOLE_CLASSES = 20  # few labels that are whole numbers may have been taken for amounts
_MOST_SLIPS = 2  # a spelling with more labels is a class of its own
_MOST_LISTED = 12
_NEGATION = r"(?:ir|in|im|un|non|not|no)[ _-]?"
# These names of a class say nothing of what its rows are about.
_VERDICTS = re.compile(
    r"(?i)relevant|incl(ude|uded)?|eligible|keep|match|hit|found|pos(itive)?|yes|true|.{0,2}|[\W\d]+"
)


def spelt_as(name: str, known: Sequence[str]) -> list[str]:
    """Return those of the `known` spellings that mean the class `name`."""
    if name in known:
        return [name]
    spellings = pd.Series([*known, name], dtype="string[pyarrow]")
    *meanings, meant = class_meanings(spellings, np.ones(len(spellings)))
    return [each for each, meaning in zip(known, meanings, strict=True) if meaning == meant]


def classes_of(labels: EncodedLabels | None) -> dict[str, Array]:
    """Return each class's name, with marks on the labels that have it."""
    if labels is None:
        return {}
    if labels.target.takes_several:
        names = map(cell_text, labels.target.classes.tolist())
        return dict(zip(names, labels.values.T == 1, strict=True))
    given = labels.as_given()
    values = np.unique(given)
    are_few_and_whole = len(values) <= _MOST_WHOLE_CLASSES and all(
        cell_text(value).lstrip("-").isdigit() for value in values.tolist()
    )
    if labels.target.loss is Loss.SQUARE and not are_few_and_whole:
        raise _amounts_refused()
    return {cell_text(value): given == value for value in values.tolist()}


def _amounts_refused() -> InputError:
    return InputError(
        in_lines(
            f"{argument('find')} needs a class, and the target holds amounts. Label the rows in "
            "another column, as yes or no.",
            retry("If the numbers are codes", task="classification"),
        )
    )


def are_relevant(name: str, labels: EncodedLabels | None) -> Array:
    """Mark the labels of the class `name`."""
    classes = classes_of(labels)
    marks = np.zeros(0 if labels is None else len(labels), bool)
    for spelling in spelt_as(name, list(classes)):
        marks |= classes[spelling]
    return marks


def check_is_class(name: str, labels: EncodedLabels | None, is_meant: bool) -> None:
    """Refuse a name that no label has, if it looks like a slip. Warn of slips among the labels.

    Unless it `is_meant`, any name beside labels of several other classes looks like one.
    """
    classes = classes_of(labels)
    known = list(classes)
    own = spelt_as(name, known)
    near = [each for each in known if each not in own and _may_be_slip(each, name)]
    if own:
        if rare := [each for each in near if classes[each].sum() <= _MOST_SLIPS]:
            text = f"Labels that are nearly {name!r} count as other classes. Correct any slips."
            notify(Code.CLASS_IN_DOUBT, text, quoting=f"They are {listing(rare)}.")
        return
    lead = f"No row has the label {name!r}."
    if near:
        raise InputError(in_lines(lead, retry(f"If you mean {near[0]!r}", find=near[0])))
    if len(known) > 1 and not is_meant:
        raise InputError(
            f"{lead} The labels are {listing(known, _MOST_LISTED)}. For a new class, label one row "
            f"with it, or describe it with {argument('like')}."
        )


def _may_be_slip(label: str, name: str) -> bool:
    """Spellings as near as irrelevant and relevant, or type 1 and type 2, are no slips."""
    label, name = label.casefold(), name.casefold()
    is_opposite = re.fullmatch(_NEGATION + re.escape(name), label)
    if is_opposite or re.findall(r"\d+", label) != re.findall(r"\d+", name):
        return False
    is_jumbled = sorted(label) == sorted(name)
    return is_jumbled or SequenceMatcher(None, label, name).ratio() >= _TYPO_LIKENESS


def as_words(name: str) -> str | None:
    """Return the words of a class's name, such as lost_card, if they say what to look for."""
    return None if _VERDICTS.fullmatch(name) else re.sub(r"[_\-/]+|(?<=[a-z])(?=[A-Z])", " ", name)
