"""Reading JSON: a record on each line, or one list of records."""

import io
import json
from pathlib import Path
from typing import Any

import pandas as pd

from contextures.data.cells.characters import with_whole_characters
from contextures.data.cells.nested import with_every_digit
from contextures.data.files.text_files import opened_text
from contextures.runtime.errors import InputError

SUFFIXES = (".jsonl", ".ndjson", ".json")
_EXAMPLE = '{"price": 3.5}'


def read_json(path: Path, encoding: str) -> pd.DataFrame:
    """Read the whole file, since any record may bring a new key."""
    records = read_records(path, encoding)
    return with_every_digit(pd.DataFrame(records, dtype=object).convert_dtypes(), records)


def read_records(path: Path, encoding: str) -> list[dict[str, Any]]:
    with opened_text(path, encoding) as file:
        text = file.read().removeprefix("\ufeff")
    records = _listed(text, path) if text.lstrip().startswith("[") else _by_line(text, path)
    if "\\ud" in text or "\\uD" in text:  # only such an escape can be half a character
        records = with_whole_characters(records)
    return records


def _listed(text: str, path: Path) -> list[dict[str, Any]]:
    try:
        records = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not one JSON list: {error}.") from error
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(
                f"Item {number:,} of the list in {path} is no JSON object. Each item must hold "
                f"one whole row, such as {_EXAMPLE}."
            )
    return records


def _by_line(text: str, path: Path) -> list[dict[str, Any]]:
    records = []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if not line.strip():
            continue
        try:
            records.append(dict(**json.loads(line.removeprefix("\ufeff"))))
        except (ValueError, TypeError, RecursionError) as error:
            raise InputError(
                f"Line {number:,} of {path} is no JSON object. Each line must hold one whole "
                f"row, such as {_EXAMPLE}, or the file must be one list of such rows."
            ) from error
    return records
