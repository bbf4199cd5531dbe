"""The files that the page hands over: the filled file, and the found rows."""

from pathlib import Path

from contextures.data.files.data_file import DataFile
from contextures.data.files.references import holds_references
from contextures.runtime.types import Array
from contextures.workflows.filling import check_fill, fill_file
from contextures.workflows.finding import write_found
from contextures.workflows.results import FitResult
from contextures.workflows.unlabelled import RowsToLabel

#: The form in which rows go back, by the data's own. Any other goes back as CSV.
_SUFFIXES = {".parquet": ".parquet", ".tsv": ".tsv"} | dict.fromkeys(
    (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"), ".xlsx"
)


class Downloads:
    """They are written into a temporary `folder`, so that they replace none of the user's."""

    def __init__(self, data: DataFile, folder: Path) -> None:
        self.data = data
        stem = data.location.resolve().name.partition(".")[0] or "rows"
        suffix = _SUFFIXES.get(data.location.suffix.lower(), ".csv")
        self.filled = folder / f"{stem}-filled{suffix}"
        are_references = data.location.is_file() and holds_references(data.location, data.encoding)
        self._found = folder / f"{stem}-found{'.ris' if are_references else suffix}"

    def check_filled(self, target: str) -> None:
        check_fill(self.data, target, self.filled)

    def write_filled(self, result: FitResult) -> None:
        fill_file(result, self.filled)

    def found(self, rows: RowsToLabel, found: Array) -> Path:
        write_found(self._found, self.data, rows, found)
        return self._found
