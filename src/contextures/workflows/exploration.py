"""What `explore` returns: its findings, which it can show as a page and save as a folder."""

import html
from collections.abc import Callable, Iterator
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from contextures.data.files.outputs import write_chunks
from contextures.exploring.findings import Findings
from contextures.report.exploration import tables, words
from contextures.runtime.privacy import private_as, remember_privacy
from contextures.runtime.resources import blocks
from contextures.store.explorations import GROUPS, ROWS, new_exploration
from contextures.store.runs import plain

# With its scripts, a page then stays under 20 MB.
_BYTES_OF_ROWS = 16e6
_BYTES_OF_ROWS_IN_A_NOTEBOOK = 5e6  # which saves the page each time that it saves itself
_WRITTEN_ROWS = 100_000
# The frame may run the page's scripts, but they cannot reach the notebook.
_NOTEBOOK_FRAME = (
    '<iframe sandbox="allow-scripts" title="The rows, explored" srcdoc="{}" '
    'style="width: 100%; height: 760px; border: 0"></iframe>'
)


class Exploration:
    """What is in some data. `explore` returns one. In a notebook, it shows its page.

    Parameters
    ----------
    findings, summary, next_step, all_rows
        What `explore` found, its record, its advice, and for a cluster the parts of `rows`.

    Attributes
    ----------
    summary : dict
        What the command prints with --json.
    groups : DataFrame
        The content of groups.csv: each `group` with its `name`, `size`, `share` and `typical_rows`.
    rows : DataFrame
        The content of rows.csv: each `row` by its position, any ID, its `group`, its `x` and `y` on
        the map, the row that it is a `duplicate_of`, its `oddness`, and with `since` its `novelty`.
        A cluster's come into memory only when you read this, and not for `save`.
    next_step : str
        How to go on, by labelling.
    """

    def __init__(
        self,
        findings: Findings,
        summary: dict[str, Any],
        next_step: str,
        all_rows: Callable[[], Iterator[pd.DataFrame]] | None = None,
    ) -> None:
        self._findings = findings
        self._all_rows = all_rows
        self.summary = plain(summary)
        self.next_step = next_step
        remember_privacy(self)

    @cached_property
    def groups(self) -> pd.DataFrame:
        return tables.table_of_groups(self.summary)

    @cached_property
    def rows(self) -> pd.DataFrame:
        if self._all_rows:
            return pd.concat(self._all_rows(), ignore_index=True)
        return tables.table_of_rows(self._findings)

    def _parts_of_rows(self) -> Iterator[pd.DataFrame]:
        if self._all_rows:
            return self._all_rows()
        return (self.rows.iloc[at] for at in blocks(len(self.rows), _WRITTEN_ROWS))

    def page(self) -> str:
        """Render explore.html.

        Returns
        -------
        str
            One HTML page, which needs no network and holds your rows.
        """
        return self._page(_BYTES_OF_ROWS)

    def save(self, path: str | PathLike[str], overwrite: bool = False) -> None:
        """Write the folder that the command writes.

        Parameters
        ----------
        path : str or path
            A new or empty folder, or an earlier exploration's. Your own files in it stay.
        overwrite : bool
            Whether to replace an earlier exploration. If not, this one is kept beside it, and an
            error says where.
        """
        with private_as(self), new_exploration(Path(path), self.page(), overwrite) as folder:
            write_chunks(folder / GROUPS, [self.groups])
            write_chunks(folder / ROWS, self._parts_of_rows())

    def _page(self, most_bytes: float) -> str:
        from contextures.report.exploration.document import document  # Bokeh is slow to import

        return document(self._findings, self.summary, self.next_step, most_bytes)

    def _repr_html_(self) -> str:
        return _NOTEBOOK_FRAME.format(html.escape(self._page(_BYTES_OF_ROWS_IN_A_NOTEBOOK)))

    def __repr__(self) -> str:
        lines = [words.of_groups(self.summary), *words.of_findings(self.summary)]
        return "\n  ".join([type(self).__name__, *lines])
