"""What a job returns: its summary, which it can show as a page and save as a folder."""

import html
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from contextures.data.files.outputs import write_chunks
from contextures.report.picture import Picture
from contextures.report.review import Review
from contextures.runtime.advice import calling
from contextures.runtime.advice.call import call_behind, remember_call
from contextures.runtime.privacy import private_as, remember_privacy
from contextures.store.registry import saved_as
from contextures.store.runs import (
    HELD_OUT,
    REVIEW,
    SHARES,
    SUMMARY,
    as_json,
    free_name,
    new_run,
    plain,
    write_report,
)
from contextures.store.saved import write_model

# In a frame, the report's styles and the notebook's cannot disturb each other.
_NOTEBOOK_FRAME = (
    '<iframe sandbox title="Report" srcdoc="{}" style="width: 100%; height: 720px; border: 0">'
    "</iframe>"
)


@saved_as("Result")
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
        self.exact = summary  # with its infinite numbers, which JSON cannot hold
        self.summary = plain(summary)
        remember_privacy(self)
        remember_call(self)

    def _add_to_summary(self, **sections: Any) -> None:
        self.exact |= sections
        self.summary = plain(self.exact)

    def report(self) -> str:
        """Render the report.

        Returns
        -------
        str
            One HTML page, which needs no network and runs no script.
        """
        return self._page(self._command)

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
        with (
            private_as(self),
            new_run(Path(path), with_model=self._holds_model, overwrite=overwrite) as folder,
        ):
            self._write(folder, self.report())

    def _write(self, folder: Path, report: str) -> None:
        (folder / SUMMARY).write_text(as_json(self.summary), encoding="utf-8")
        write_report(folder, report)

    def _page(self, name: str, **more: Any) -> str:
        from contextures.report.pages import page  # only a report needs Jinja

        with calling(call_behind(self)):
            return page(name, self.exact, **more)

    def _repr_html_(self) -> str:
        return _NOTEBOOK_FRAME.format(html.escape(self.report()))

    def __repr__(self) -> str:
        overview = self.summary.get("overview") or {}
        answers = [overview[key] for key in ("good", "sure") if overview.get(key)]
        answers += self.summary.get("answers", {}).values()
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
    review : Review
        The rows that review.html shows.

    Attributes
    ----------
    model : estimator
        Fitted on all the labels.
    summary : dict
        The content of summary.json. `summary["answers"]` holds the verdicts.
    held_out : DataFrame or None
        For each labelled row: its ID or `row`, its `label`, the `prediction` of a model that
        never saw that label, and the `suspicion` that the label is wrong. None without labels.
    shares : DataFrame or None
        The content of shares.csv: the `value` of each `class`, with its interval from `low` to
        `high`, for all rows and for each `segment` of the columns in `by`. None without labels.
    """

    _holds_model = True

    def __init__(
        self,
        model: Any,
        summary: dict[str, Any],
        held_out: pd.DataFrame | None,
        picture: Picture,
        review: Review,
    ) -> None:
        super().__init__("fit", summary)
        remember_privacy(model)
        self.model = model
        self.held_out = held_out
        self._picture = picture
        self._review = review

    @property
    def shares(self) -> pd.DataFrame | None:
        if not self.exact["shares"]:
            return None
        table = pd.DataFrame(self.exact["shares"], dtype=object)
        return table.astype(dict.fromkeys(["value", "low", "high"], float))

    def review(self) -> str:
        """Render the page that shows rows: suspect labels, unsure rows and typical ones.

        Returns
        -------
        str
            One HTML page, which holds some of your data.
        """
        return self._page("review", review=self._review)

    def save(
        self,
        path: str | PathLike[str],
        overwrite: bool = False,
        review: bool = True,
        carry_model: bool = False,
    ) -> None:
        """Write the folder that the command `fit` writes.

        Parameters
        ----------
        path, overwrite
            As for `Result.save`.
        review : bool
            Whether to write review.html and held-out.csv, which hold some of your data.
        carry_model : bool
            As for the model's `save`.
        """
        path = Path(path)
        with private_as(self), new_run(path, with_model=True, overwrite=overwrite) as folder:
            page = free_name(path, REVIEW) if review else None
            table = free_name(path, HELD_OUT) if review and self.held_out is not None else None
            if page:
                (folder / page).write_text(self.review(), encoding="utf-8")
            if table:
                write_chunks(folder / table, [self.held_out])
            if self.shares is not None and (name := free_name(path, SHARES)):
                write_chunks(folder / name, [self.shares])
            report = self._page("fit", review_file=page, held_out_file=table or HELD_OUT)
            self._write(folder, report)
            write_model(self.model, folder, carry_model)

    def _page(self, name: str, **more: Any) -> str:
        return super()._page(name, **{"picture": self._picture, "review_file": None, **more})
