"""What each of the user's acts would change. Nothing here saves anything."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from contextures.data.labels.picks import SEARCHED
from contextures.labelling.all_labels import AllLabels
from contextures.labelling.answers import AnswerLine
from contextures.labelling.classes import ClassList
from contextures.labelling.meaning import tidied
from contextures.runtime.errors import InputError, counted

_LONGEST_DESCRIPTION = 1000


class Conflict(InputError):
    """The request rests on a state that another tab has changed."""


@dataclass(frozen=True)
class Edit:
    """The `lines` as they will be, and any `new_classes`. The `note` says so."""

    note: str
    lines: Sequence[AnswerLine] = ()
    new_classes: ClassList | None = None


def correction(labels: AllLabels, row: int, text: str) -> Edit:
    line = labels.line_of(row)
    label = labels.meaning(text, row).label()
    name, shown = labels.rows.name_of(row), labels.parts.in_words
    note = f"Changed {name} from {shown(line.label)} to {shown(label)}"
    if not line.label:
        note = f"Saved {shown(label)} for {name}"
    if labels.parts.separator or not labels.known.only_changes_case(line.label, label):
        return Edit(note, [replace(line, label=label, is_skipped=False)])
    lines = [replace(each, label=label) for each in labels.respelt_with(line)]
    return Edit(note, lines, labels.classes.renamed(line.label, label))


def withdrawal(labels: AllLabels, row: int) -> Edit:
    line = labels.line_of(row)
    return Edit(f"Withdrew the answer for {labels.rows.name_of(row)}", [line.emptied()])


def many_answers(labels: AllLabels, rows: Sequence[int], text: str) -> Edit:
    """The user chose these rows, so they teach but never test. None has an answer yet."""
    label = labels.meaning(text).label()
    if not rows:
        raise InputError("Select some rows first.")
    if not all(map(labels.is_open, rows)):
        raise Conflict("Some of those rows have an answer by now, so nothing was saved.")
    lines = [AnswerLine(row, SEARCHED, label) for row in dict.fromkeys(rows)]
    return Edit(f"Saved {labels.parts.in_words(label)} for {counted(len(lines), 'row')}", lines)


def new_classes(labels: AllLabels, texts: Sequence[str]) -> Edit:
    classes, known = labels.classes, labels.known
    named = known.classes_of([_one_name(labels, text) for text in texts])
    names = [name for name in dict.fromkeys(named) if name not in known.classes]
    if known.with_listed(names).are_numbers:
        raise InputError(f"That would be read as a number. {labels.way_to_classes()}")
    if not names:
        raise InputError("That is a class already.")
    for name in names:
        classes = classes.describing(name, "")
    added = f"“{names[0]}”" if len(names) == 1 else f"{len(names)} classes"
    return Edit(f"Added {added}", new_classes=classes)


def description(labels: AllLabels, name: str, text: str) -> Edit:
    _check_exists(labels, name)
    text = " ".join(text.split())
    if len(text) > _LONGEST_DESCRIPTION:
        raise InputError(f"A description may have {_LONGEST_DESCRIPTION:,} characters.")
    return Edit(f"Described “{name}”", new_classes=labels.classes.describing(name, text))


def renaming(labels: AllLabels, old: str, text: str) -> Edit:
    """Under the name of another class, the two are merged."""
    lines = _own_lines(labels, old)
    others = labels.known_without(old)
    new = others.class_of(_one_name(labels, text))
    if new == old:
        raise InputError("That is its name already.")
    renamed = _with_class_replaced(labels, lines, old, [new])
    size = counted(len(lines), "answer")
    if new in others.classes:
        return Edit(f"Merged “{old}” into “{new}”, in {size}", renamed, labels.classes.without(old))
    if others.with_listed([new]).are_numbers:
        raise InputError(f"That would be read as a number. {labels.way_to_classes()}")
    classes = labels.classes.describing(old, labels.classes.listed.get(old, ""))
    return Edit(f"Renamed “{old}” to “{new}”, in {size}", renamed, classes.renamed(old, new))


def deletion(labels: AllLabels, name: str) -> Edit:
    lines = _with_class_replaced(labels, _own_lines(labels, name), name, [])
    note = f"Deleted “{name}”, from {counted(len(lines), 'answer')}"
    return Edit(note, lines, labels.classes.without(name))


def _check_exists(labels: AllLabels, name: str) -> None:
    if name not in labels.sizes():
        raise Conflict(f"There is no class “{name}” any more.")


def _own_lines(labels: AllLabels, name: str) -> list[AnswerLine]:
    """Return the answers of a class that only the page holds, since it writes no other file."""
    _check_exists(labels, name)
    if labels.is_fixed(name):
        raise InputError(
            f"“{name}” comes from the data or an earlier file, which stay as they are."
        )
    return labels.lines_with(name)


def _with_class_replaced(
    labels: AllLabels, lines: list[AnswerLine], old: str, new: list[str]
) -> list[AnswerLine]:
    spellings, parts = labels.known.spellings_of(old), labels.parts
    return [
        replace(line, label=parts.join([*set(parts.split(line.label)) - spellings, *new]))
        for line in lines
    ]


def _one_name(labels: AllLabels, text: str) -> str:
    name = tidied(text)
    if labels.parts.split(name) != [name]:
        raise InputError(f"A tag cannot hold the separator {labels.parts.separator!r}.")
    return name
