"""Reading the classes that a user gives beforehand."""

import csv
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

from contextures.data.files.dialect import NO_SEPARATOR, SPACE, find_separator
from contextures.data.files.folders import check_file
from contextures.data.files.outputs import from_text
from contextures.data.files.tables import Reading, read_table
from contextures.data.files.text_files import opened_text
from contextures.labelling.known import KnownLabels
from contextures.labelling.meaning import tidied
from contextures.runtime.errors import InputError, argument
from contextures.runtime.notices import holding

GivenClasses = Sequence[str] | Mapping[str, str] | str | PathLike[str]

_WORKBOOKS = (".xlsx", ".ods")
_SUFFIXES = (".txt", ".csv", ".tsv", *_WORKBOOKS)
_CLASS_HEADERS = ("class", "classes", "label", "labels", "tag", "tags", "category", "categories")
_DESCRIPTION_HEADERS = ("description", "definition", "meaning")
_MOST_CLASSES = 1000  # a longer file is probably the data


def read_classes(given: GivenClasses | None, encoding: str, nothing: KnownLabels) -> dict[str, str]:
    """Return each class with its description. `nothing` holds no label, only how to read one."""
    if given is None:
        return {}
    lines = _lines(given, encoding)
    if not 0 < len(lines) <= _MOST_CLASSES:
        raise InputError(f"{argument('classes')} must name 1 to {_MOST_CLASSES:,} classes.")
    classes: dict[str, str] = {}
    for name, *description in lines:
        try:
            name = tidied(name)
        except InputError as error:
            raise InputError(
                f"{name[:40]!r} of {argument('classes')} is no class's name."
            ) from error
        classes[name] = " ".join(" ".join(description).split())
    known = nothing.with_listed(list(classes))
    for name in classes:
        if name not in known.classes:
            raise InputError(
                f"{argument('classes')} has {name!r} and {known.class_of(name)!r}, which `fit` "
                "would read as one class. Leave one out."
            )
    return classes


def _lines(given: GivenClasses, encoding: str) -> list[list[str]]:
    if isinstance(given, Mapping):
        lines = [[str(name), str(text or "")] for name, text in given.items()]
    elif not isinstance(given, str | PathLike):
        lines = [[str(name)] for name in given]
    elif _names_a_file(given):
        lines = _file_lines(Path(given), encoding)
    else:
        lines = [[name] for name in next(csv.reader([str(given)], skipinitialspace=True), [])]
    stripped = ([cell.strip() for cell in line] for line in lines)
    return [line for line in stripped if any(line)]


def _names_a_file(given: str | PathLike[str]) -> bool:
    if not isinstance(given, str):
        return True
    return "," not in given and (Path(given).is_file() or given.lower().endswith(_SUFFIXES))


def _file_lines(path: Path, encoding: str) -> list[list[str]]:
    """Each line has a class, and then perhaps its description."""
    check_file(path)
    if path.suffix.lower() in _WORKBOOKS:
        with holding():
            frame = read_table(path, Reading(header=False)).frame
        lines = frame.astype(object).fillna("").astype(str).to_numpy().tolist()
    else:
        with opened_text(path, encoding) as file:
            texts = file.read().removeprefix("\ufeff").splitlines(keepends=True)
        separator = "\t"
        if path.suffix.lower() == ".csv":
            separator, texts = find_separator(texts)
            separator = "," if separator in (SPACE, NO_SEPARATOR) else separator
        lines = list(csv.reader(texts, delimiter=separator))
    lines = [[from_text(cell) for cell in line] for line in lines if any(map(str.strip, line))]
    return _under_header(lines)


def _under_header(lines: list[list[str]]) -> list[list[str]]:
    """Below the first line, a lone `label` is a class, so a header there needs both its names."""
    for position, line in enumerate(lines):
        names = [cell.strip().lower() for cell in line]
        of_class = [at for at, name in enumerate(names) if name in _CLASS_HEADERS]
        described = [at for at, name in enumerate(names) if name in _DESCRIPTION_HEADERS]
        if of_class and (described or position == 0):
            others = [at for at in range(len(names)) if at != of_class[0]]
            columns = [of_class[0], *(described or others)]
            body = lines[position + 1 :]
            return [[each[at] if at < len(each) else "" for at in columns] for each in body]
    return lines
