"""Reading RIS, in which reference managers and literature databases export their records."""

import codecs
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import rispy

from contextures.data.files.text_cells import TextCells
from contextures.data.files.text_files import first_lines, has_suffix, lines_of, opened_text
from contextures.runtime.errors import InputError

_START_OF_RECORD = re.compile(r"TY  -( |$)")
_END_OF_RECORD = re.compile(r"ER  -( |$)")
# A word processor or a web page changes the spaces and the dash after a tag.
_RETYPED_TAG = re.compile(r"^([A-Z][A-Z0-9])[ \xa0]{2}[-\u2013\u2014](?:[ \xa0]|$)")
# Databases differ in their tags for these fields, and a search often joins several databases.
_SYNONYMS = {"T1": "title", "N2": "abstract", "A1": "authors", "Y1": "year"}
_FIELDS = rispy.TAG_KEY_MAPPING | _SYNONYMS
_OTHER_TAGS = _FIELDS["UK"]  # rispy puts the tags that it does not know under this field
_PROSE = ("title", "abstract")
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def holds_references(path: Path, encoding: str) -> bool:
    """EndNote calls its RIS files .txt."""
    if has_suffix(path, ".txt"):
        return any(map(_START_OF_RECORD.match, first_lines(path, encoding)))
    return has_suffix(path, ".ris")


def read_references(path: Path, encoding: str, with_absent_fields: bool) -> TextCells:
    """Return a row for each record, and a column for each field that occurs, or for all."""
    with opened_text(path, encoding) as file:
        lines = [_with_plain_tag(line) for line in lines_of(file) if line.strip()]
    # Of a repeated tag, rispy keeps every value only if it is among the `list_tags`.
    found = rispy.loads("\n".join(lines), mapping=_FIELDS, list_tags=list(_FIELDS))
    n_started = sum(bool(_START_OF_RECORD.match(line)) for line in lines)
    if not found or len(found) != n_started:  # rispy would merge or drop those without an end
        raise InputError(
            f"{path} starts {n_started:,} RIS records and ends {len(found):,}. Each needs a first "
            "line 'TY  - ' and a last line 'ER  - '."
        )
    records = list(map(_cells, found))
    names = dict.fromkeys(name for record in records for name in record)
    if with_absent_fields:
        names |= dict.fromkeys(_FIELDS.values())
    rows = [[record.get(name, "") for name in names] for record in records]
    return TextCells.of_rows(list(names), rows, ",")


def some_references(path: Path, encoding: str, places: Iterable[int]) -> bytes:
    """Return the records at these places as the file has them, with the blank lines after each."""
    with opened_text(path, encoding) as file:
        mark, encoding = _mark_and_encoding(file.buffer.peek(4), file.encoding)
        lines = [line.removeprefix("\ufeff") if at == 0 else line for at, line in enumerate(file)]
    records: list[str] = []
    is_inside = False
    for line in lines:
        bare = _with_plain_tag(line.rstrip("\r\n"))
        if _START_OF_RECORD.match(bare):
            records.append("")
            is_inside = True
        if is_inside or (records and not bare.strip()):
            records[-1] += line
        is_inside = is_inside and not _END_OF_RECORD.match(bare)
    return mark + "".join(records[place] for place in sorted(places)).encode(encoding)


def _with_plain_tag(line: str) -> str:
    return _RETYPED_TAG.sub(r"\1  - ", line)


def _mark_and_encoding(start: bytes, encoding: str) -> tuple[bytes, str]:
    """Return any byte-order mark, and an encoding that adds none of its own."""
    for mark, name in _MARKS.items():
        if start.startswith(mark):
            return mark, name
    return b"", "utf-8" if codecs.lookup(encoding).name == "utf-8-sig" else encoding


def _cells(record: dict[str, Any]) -> dict[str, str]:
    fields = record | record.get(_OTHER_TAGS, {})
    return {str(name): _cell(name, fields[name]) for name in fields if name != _OTHER_TAGS}


def _cell(name: str, values: str | list[str]) -> str:
    """Join a field's lines. One that two synonyms both hold counts once."""
    if isinstance(values, str):
        return values
    if name == "year":  # some write a whole date, as in 2019/05/01/ or 2019///
        return values[0].partition("/")[0]
    return (" " if name in _PROSE else "; ").join(dict.fromkeys(filter(None, values)))
