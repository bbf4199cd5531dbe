"""The folder that a command leaves behind."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from contextures.cli.options import Flag, RunOptions
from contextures.cli.terminal import as_json, notices, print_answers, print_table
from contextures.runtime.checks import check_count
from contextures.runtime.errors import InputError

SUMMARY, REPORT = "summary.json", "report.html"


def check_run(out: Path | None, overwrite: bool, holds_model: bool) -> None:
    """Refuse at the start what could not be written at the end."""
    from contextures.io import runs
    from contextures.io.saved import MANIFEST

    if out is None:
        return
    runs.check_run(out, with_model=holds_model, overwrite=overwrite)
    if not holds_model and (out / MANIFEST).exists():
        raise InputError(f"{out} holds a model and its report. Name another folder.")
    if (out / SUMMARY).exists() and not overwrite:
        raise InputError(f"{out} already exists. Pass --overwrite to replace it.")


def write_run(
    out: Path, summary: dict[str, Any], html: str, more: Callable[[Path], None] | None = None
) -> None:
    from contextures.io.runs import new_run

    with new_run(out, with_model=True, overwrite=True) as folder:
        (folder / SUMMARY).write_text(as_json(summary), encoding="utf-8")
        (folder / REPORT).write_text(html, encoding="utf-8")
        if more:
            more(folder)


@Parameter(name="*", group="Running")
@dataclass(frozen=True, kw_only=True)
class ReportOptions(RunOptions):
    """
    Args:
        out: A folder for report.html and summary.json.
        overwrite: Replace an existing report.
    """

    out: Annotated[Path | None, Parameter(name=("--out", "-o"))] = None
    overwrite: Flag = False

    @contextmanager
    def running(self) -> Iterator[int]:
        """For work on the CPU: check the options, set the resources, and yield the seed."""
        from contextures.runtime.resources import using

        check_run(self.out, self.overwrite, holds_model=False)
        if self.device != "cpu":
            raise InputError("This command runs on the CPU only. Leave out --device.")
        with using(self.threads, self.memory):
            yield check_count("--seed", self.seed, 0, 2**32 - 1)

    def finish(
        self,
        command: str,
        summary: dict[str, Any],
        answers: dict[str, Any],
        tables: list[Any],
        lines: Sequence[str] = (),
    ) -> None:
        """Write the report if one is wanted, and print the result."""
        summary = {**summary, **({"answers": answers} if answers else {}), "notes": notices()}
        if self.out:
            from contextures.report.pages import page

            write_run(self.out, summary, page(command, summary))
        if self.json:
            print(as_json(summary))
            return
        print_answers(answers)
        for header, rows in tables:
            if rows:
                print_table(header, rows)
                print()
        for line in lines:
            print(line)
        if self.out:
            print(f"Open {self.out / REPORT} for the report.")
