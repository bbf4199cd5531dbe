"""contextures compare"""

from dataclasses import asdict
from pathlib import Path

from contextures.cli.options import ReadOptions, Repeated
from contextures.cli.runs import ReportOptions


def compare(
    first: Path,
    second: Path,
    /,
    *,
    neighbors: int = 10,
    drop: Repeated = (),
    source: ReadOptions = ReadOptions(),
    report: ReportOptions = ReportOptions(),
) -> None:
    """Measure how alike two embeddings of the same rows are.

    Args:
        first: A matrix, or a table of numbers.
        second: Another, joined on --id or else by row order.
        neighbors: The k of mutual k nearest neighbours.
        drop: A column to leave out. Repeat it for several.
    """
    from contextures import diagnostics
    from contextures.io.side import read_embeddings
    from contextures.report.words import alignment_table

    with report.running() as seed:
        A, B = read_embeddings([first, second], source.reading(), source.id, drop)
        found = diagnostics.compare(A, B, neighbors, seed)
    summary = {"first": first.name, "second": second.name, **asdict(found)}
    report.finish("compare", summary, {}, [alignment_table(summary)])
