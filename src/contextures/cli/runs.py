"""The folder that a command leaves behind."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from contextures.cli.terminal import as_json
from contextures.core.errors import InputError

SUMMARY, REPORT = "summary.json", "report.html"


def check_run(out: Path | None, overwrite: bool, holds_model: bool) -> None:
    """Refuse at the start what could not be written at the end."""
    from contextures.io.atomic import check_replaceable
    from contextures.io.saved import MANIFEST

    if out is None:
        return
    check_replaceable(out, SUMMARY)
    if not holds_model and (out / MANIFEST).exists():
        raise InputError(f"{out} holds a model and its report. Name another folder.")
    if (out / SUMMARY).exists() and not overwrite:
        raise InputError(f"{out} already exists. Pass --overwrite to replace it.")


def write_run(
    out: Path, summary: dict[str, Any], html: str, more: Callable[[Path], None] | None = None
) -> None:
    from contextures.io.atomic import new_folder

    with new_folder(out, SUMMARY) as folder:
        (folder / SUMMARY).write_text(as_json(summary), encoding="utf-8")
        (folder / REPORT).write_text(html, encoding="utf-8")
        if more:
            more(folder)
