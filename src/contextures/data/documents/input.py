"""A folder of documents, which is read as a table with one column of text."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from contextures.data.columns.table import Table
from contextures.data.files.data_file import DataFile
from contextures.data.files.folders import file_chunks
from contextures.data.files.text_files import opened_text
from contextures.data.forms import TEXT_COLUMN
from contextures.data.preparation import Preparation
from contextures.data.source import FolderSource
from contextures.runtime.notices import Code, notify
from contextures.runtime.privacy import note_sources
from contextures.runtime.types import Array


class DocumentFolder(FolderSource):
    holds = "documents"
    suffixes = (".txt", ".md")

    def __init__(self, data: DataFile, all_files: list[Path]) -> None:
        super().__init__(data, all_files)
        self._n_other_files = len(all_files) - len(self.files)

    def suits(self, preparation: Preparation) -> bool:
        return bool(preparation.columns_of("text", "vectors"))

    def read_all(self) -> tuple[Any, list[str]]:
        chunks = list(self.texts())
        texts = [text for some, _ in chunks for text in some]
        paths = [path for _, some in chunks for path in some]
        return _table(texts).with_kinds({TEXT_COLUMN: "text"}), paths

    def read_some(self, preparation: Preparation) -> Iterator[tuple[Any, list[str]]]:
        return ((_table(texts), paths) for texts, paths in self.texts())

    def texts(self) -> Iterator[tuple[list[str], list[str]]]:
        """Yield some of the documents at a time, with their paths from the folder."""
        note_sources(self.files)
        if self._n_other_files:
            notify(
                Code.SKIPPED_FILES,
                f"Skipped {self._n_other_files:,} of the files, which do not end in "
                f"{' or '.join(self.suffixes)}.",
            )
        for contents, paths in file_chunks(self.path, self.files, self._content):
            yield [content.tobytes().decode() for content in contents], paths

    def _content(self, file: Path) -> Array | str:
        """Return a document's bytes in UTF-8, or the reason to skip it."""
        try:
            with opened_text(file, self.data.encoding) as opened:
                text = opened.read().removeprefix("\ufeff").strip()
        except OSError:
            return "cannot be opened"
        return np.frombuffer(text.encode(), np.uint8) if text else "are empty"


def _table(texts: list[str]) -> Table:
    return Table(pd.DataFrame({TEXT_COLUMN: texts}, dtype="string[pyarrow]"), named=False)
