"""The commands that study a file and fit no model: score, size, audit and compare."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from contextures.cli.options import (
    DataOptions,
    EmbeddingOptions,
    PretrainedOptions,
    ReadOptions,
    Repeated,
    ReportOptions,
    TaskName,
    TrainOptions,
)
from contextures.cli.terminal import print_answers, print_json, print_table

if TYPE_CHECKING:
    from contextures.workflows import Result

_PRINTED_COMBINATIONS = 10  # the report has the rest


def score(
    data: Path,
    /,
    *,
    context: Repeated = (),
    sweep: Repeated = (),
    target: str | None = None,
    task: TaskName | None = None,
    group: str | None = None,
    rows: int | None = None,
    time_limit: float | None = None,
    source: DataOptions = DataOptions(),
    train: TrainOptions = TrainOptions(),
    pretrained: PretrainedOptions = PretrainedOptions(),
    report: ReportOptions = ReportOptions(),
) -> None:
    """Rank contexts, with labels or without.

    Args:
        data: A table, a matrix or a folder of images or recordings.
        context: A context to rank, such as rbf:gamma=0.1. Repeat it for several. By default, a
            range of neighbors and rbf beside fit's own mix, or
            for sequences of the horizons of future.
        sweep: A context, such as crop, to rank at each of its usual strengths.
        target: The label column. It is kept out of the data, and each context's error on it sets
            the order.
        task: By default text is classes, and for whole numbers the rows say if they are amounts.
        group: A column, such as a customer, whose rows are held out together.
        rows: The most rows to learn each context from. By default 2,000.
        time_limit: Seconds after which no further context is started.
    """
    from contextures.report.words import ranking_table, recommendation_lines
    from contextures.workflows import score_file

    report.check_out()
    result = score_file(
        source.file(data, **pretrained.arguments()),
        context,
        sweeps=sweep,
        target=target,
        task=task,
        group=group,
        max_rows=rows,
        time_limit=time_limit,
        solver=train.solver("auto"),
        scale=source.scale,
        random_state=report.seed,
        **report.resources(),
    )
    summary = result.exact
    _finish(result, report, [ranking_table(summary["contexts"])], recommendation_lines(summary))


def size(
    data: Path,
    /,
    *,
    target: str,
    task: TaskName | None = None,
    group: str | None = None,
    source: EmbeddingOptions = EmbeddingOptions(),
    report: ReportOptions = ReportOptions(),
) -> None:
    """Say how many dimensions of an embedding to keep, and what more labels would bring.

    Args:
        data: A matrix, or a table of embeddings.
        target: The column to predict. An empty cell marks an unlabelled row.
        task: By default text is classes, and for whole numbers the rows say if they are amounts.
        group: A column, such as a customer, whose rows are held out together.
    """
    from contextures.report.size import forecast_table
    from contextures.workflows import size_file

    report.check_out()
    result = size_file(
        source.file(data), target, task=task, group=group, scale=source.scale, **report.on_cpu()
    )
    _finish(result, report, [forecast_table(result.exact)])


def audit(
    data: Path,
    /,
    *,
    factors: str,
    k: int | None = None,
    mlp: bool = True,
    source: EmbeddingOptions = EmbeddingOptions(),
    report: ReportOptions = ReportOptions(),
) -> None:
    """Test whether an embedding will handle combinations that it has never seen.

    Args:
        data: A matrix, or a table of embeddings.
        factors: Two or more columns, such as colour,shape. An empty cell is a missing label.
        k: On a full grid of two factors, the combinations of each value to train on. By default 2.
        mlp: Whether to train MLP probes beside the linear ones.
    """
    from contextures.report.audit import collect_table, measure_table
    from contextures.workflows import audit_file

    report.check_out()
    names = [name.strip() for name in factors.split(",") if name.strip()]
    result = audit_file(
        source.file(data), names, k=k, mlp=mlp, scale=source.scale, **report.on_cpu()
    )
    summary = result.exact
    _finish(result, report, [measure_table(summary), collect_table(summary, _PRINTED_COMBINATIONS)])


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
    from contextures.report.words import alignment_table
    from contextures.workflows import compare_files

    report.check_out()
    result = compare_files(
        source.file(first, drop=drop), second, n_neighbors=neighbors, **report.on_cpu()
    )
    _finish(result, report, [alignment_table(result.exact)])


def _finish(
    result: "Result", report: ReportOptions, tables: Sequence[Any], lines: Sequence[str] = ()
) -> None:
    """Write the report if one is wanted, and print the result."""
    from contextures.store.runs import REPORT

    if report.out:
        result.save(report.out, report.overwrite)
    if report.json:
        print_json(result.summary)
        return
    print_answers(result.summary.get("answers", {}))
    for header, rows in tables:
        if rows:
            print_table(header, rows)
            print()
    for line in lines:
        print(line)
    if report.out:
        print(f"Open {report.out / REPORT} for the report.")
