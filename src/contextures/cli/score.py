"""contextures score"""

from dataclasses import asdict
from pathlib import Path

from contextures.cli.options import DataOptions, Repeated, TaskName
from contextures.cli.runs import ReportOptions, check_run
from contextures.cli.training import TrainOptions
from contextures.runtime.checks import check_count, check_positive
from contextures.runtime.errors import InputError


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
    report: ReportOptions = ReportOptions(),
) -> None:
    """Rank contexts, without labels.

    Args:
        data: A table, a matrix or a folder of images or recordings.
        context: A context to rank, such as rbf:gamma=0.1. Repeat it for several. By default, a
            range of neighbors and rbf, or for sequences of the horizons of future.
        sweep: A context, such as crop, to rank at each of its usual strengths.
        target: The label column. It is kept out of the data, and adds each context's error on the
            labels and its compatibility. A context that erases it is vetoed.
        task: By default, text and up to 20 whole numbers that repeat are classes.
        group: A column, such as a customer, whose rows are held out together.
        rows: The most rows to learn each context from. By default 2,000.
        time_limit: Seconds after which no further context is started.
    """
    from contextures.estimators.scoring import briefly, score_contexts
    from contextures.estimators.specs import format_spec, swept
    from contextures.prepare.targets import read_target
    from contextures.report.words import ranking_table

    check_run(report.out, report.overwrite, holds_model=False)
    if task and target is None:
        raise InputError("--task needs --target.")
    if rows is not None:
        check_count("--rows", rows, 10)
    if time_limit is not None:
        check_positive("--time-limit", time_limit)
    dataset = source.dataset(data, target, group)
    y, classify = read_target(dataset.named[target], target, task) if target else (None, None)
    named = dict(zip(context, source.contexts(context, dataset) or [], strict=True))
    for each in source.contexts(sweep, dataset) or []:
        named |= {format_spec(variant): variant for variant in swept(each)}
    X = source.rows(dataset, list(named.values()), group)
    solver = train.solver("auto", X, list(named.values()))
    if solver != "auto" and train.steps is None:
        solver = briefly(solver)
    ranking = score_contexts(
        X,
        named or None,
        y,
        classify=classify,
        groups=dataset.groups(group),
        max_rows=rows,
        time_limit=time_limit,
        solver=solver,
        scale=source.scale,
        random_state=report.seed,
        **report.resources(),
    )
    lines = [f"Recommended: {ranking.recommended or 'none. Follow the advice above.'}"]
    if ranking.rows_used < ranking.rows:
        used = f"{ranking.rows_used:,} of {ranking.rows:,}"
        lines.insert(0, f"Each context was learned from {used} rows.")
    judged = [record for record in ranking.contexts if record.label_error is not None]
    best = min(judged, key=lambda record: record.label_error or 0, default=None)
    if best and best.context != ranking.recommended:
        lines.append(f"That choice leaves the labels aside. On them, {best.context} does best.")
    summary = {"data": data.name, "target": target, **asdict(ranking)}
    report.finish("score", summary, {}, [ranking_table(summary["contexts"])], lines)
