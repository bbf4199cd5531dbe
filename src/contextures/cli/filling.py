"""The part of the command fit that --fill adds."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from contextures.cli.terminal import print_answers
from contextures.runtime.errors import InputError


def check_fill_beside(run: Path, data: Any, target: str | None, to: Path) -> None:
    from contextures.store.runs import HELD_OUT
    from contextures.workflows import check_fill

    is_runs_file = to.resolve().parent == run.resolve() and to.name.lower() == HELD_OUT
    if is_runs_file or run.resolve().is_relative_to(to.resolve()):
        raise InputError(f"The run needs {to} for itself. Name another file with --fill.")
    check_fill(data, target, to)


def save_and_fill(result: Any, save_run: Callable[[], None], to: Path | None) -> None:
    """Fill the rows in before the run is saved, for its report, and write them after.

    So the file may lie in the run, and a failure to fill it does not lose the fit.
    """
    if to is None:
        save_run()
        return
    from contextures.workflows.filling import filled_rows, write_filled

    try:
        rows = filled_rows(result)
    finally:
        save_run()
    write_filled(result, rows, to)


def print_filled(summary: dict[str, Any], to: Path | None, json: bool) -> None:
    from contextures.report.filled import filled_answer

    if to and not json:
        print(f"Wrote your rows to {to}, with the target filled in.\n")
        print_answers({"filled": filled_answer(summary)})
