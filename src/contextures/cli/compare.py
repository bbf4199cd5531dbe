"""contextures compare"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from contextures.cli.options import Flag, ReadOptions, Repeated
from contextures.cli.runs import REPORT, check_run, write_run
from contextures.cli.terminal import as_json, print_table


def compare(
    first: Path,
    second: Path,
    /,
    *,
    neighbors: int = 10,
    drop: Repeated = (),
    seed: int = 0,
    json: Flag = False,
    out: Annotated[Path | None, Parameter(name=("--out", "-o"))] = None,
    overwrite: Flag = False,
    source: ReadOptions = ReadOptions(),
) -> None:
    """Measure how alike two embeddings of the same rows are.

    Args:
        first: A matrix, or a table of numbers.
        second: Another, joined on --id or else by row order.
        neighbors: The k of mutual k nearest neighbours.
        drop: A column to leave out. Repeat it for several.
        seed: Seeds the choice of rows for the neighbours.
        json: Print the result as JSON.
        out: A folder for report.html and summary.json.
        overwrite: Replace an existing report.
    """
    from contextures import diagnostics
    from contextures.estimators.base import as_seed
    from contextures.io.side import read_embeddings
    from contextures.report.words import alignment_table

    check_run(out, overwrite, holds_model=False)
    A, B = read_embeddings([first, second], source.reading(), source.id, drop)
    found = diagnostics.compare(A, B, neighbors, as_seed(seed))
    summary = {"first": first.name, "second": second.name, **asdict(found)}
    if out:
        from contextures.report.pages import compare_page

        write_run(out, summary, compare_page(summary))
    if json:
        print(as_json(summary))
        return
    print_table(*alignment_table(summary))
    if out:
        print(f"\nOpen {out / REPORT} for the report.")
