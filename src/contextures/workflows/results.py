"""What a job returns: its summary, which it can show as a page and save as a folder."""

import html
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from contextures.io.runs import REPORT, SUMMARY, as_json, new_run, plain
from contextures.io.saved import write_model
from contextures.report.picture import Picture

# In a frame, the report's styles and the notebook's cannot disturb each other.
_NOTEBOOK_FRAME = (
    '<iframe sandbox title="Report" srcdoc="{}" style="width: 100%; height: 720px; border: 0">'
    "</iframe>"
)


class Result:
    """The findings of a job. In a notebook, it shows its report.

    Parameters
    ----------
    command : str
        The command that does this job, which picks the report's layout.
    summary : dict
        The findings.

    Attributes
    ----------
    summary : dict
        The content of summary.json.
    """

    _holds_model = False

    def __init__(self, command: str, summary: dict[str, Any]) -> None:
        self._command = command
        self._exact = summary  # with its infinite numbers, which JSON cannot hold
        self.summary = plain(summary)

    def report(self) -> str:
        """Render the report.

        Returns
        -------
        str
            One HTML page, which needs no network and runs no script.
        """
        from contextures.report.pages import page  # plotting is slow to import

        return page(self._command, self._exact, **self._for_page())

    def save(self, path: str | PathLike[str], overwrite: bool = False) -> None:
        """Write the folder that the command writes.

        Parameters
        ----------
        path : str or path
            A new or empty folder, or an earlier result's. Your own files in it stay.
        overwrite : bool
            Whether to replace an earlier result. If not, this one is kept beside it, and an
            error says where.
        """
        with new_run(Path(path), with_model=self._holds_model, overwrite=overwrite) as folder:
            self._write(folder)

    def _write(self, folder: Path) -> None:
        (folder / SUMMARY).write_text(as_json(self.summary), encoding="utf-8")
        (folder / REPORT).write_text(self.report(), encoding="utf-8")

    def _for_page(self) -> Mapping[str, Any]:
        return {}

    def _repr_html_(self) -> str:
        return _NOTEBOOK_FRAME.format(html.escape(self.report()))

    def __repr__(self) -> str:
        answers = self.summary.get("answers", {}).values()
        lines = [f"{answer['question']} {answer['headline']}" for answer in answers]
        return "\n  ".join([type(self).__name__, *lines])


class FitResult(Result):
    """A fitted model, and how far to trust it. `evaluate` and `fit_file` return one.

    Parameters
    ----------
    model : estimator
        The fitted model.
    summary : dict
        The findings.
    held_out : DataFrame or None
        The predictions that were tested.
    picture : Picture
        The rows that the report plots.

    Attributes
    ----------
    model : estimator
        Fitted on all the labels.
    summary : dict
        The content of summary.json. `summary["answers"]` holds the verdicts.
    held_out : DataFrame or None
        For each labelled row: its ID or `row`, its `label`, and the `prediction` of a model that
        never saw that label. None without labels.
    """

    _holds_model = True

    def __init__(
        self, model: Any, summary: dict[str, Any], held_out: pd.DataFrame | None, picture: Picture
    ) -> None:
        super().__init__("fit", summary)
        self.model = model
        self.held_out = held_out
        self._picture = picture

    def _write(self, folder: Path) -> None:
        super()._write(folder)
        write_model(self.model, folder)

    def _for_page(self) -> Mapping[str, Any]:
        return {"picture": self._picture}
