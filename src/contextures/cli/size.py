"""contextures size"""

from dataclasses import asdict
from pathlib import Path

from contextures.cli.options import EmbeddingOptions, TaskName
from contextures.cli.runs import ReportOptions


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
        task: By default, text and up to 20 whole numbers that repeat are classes.
        group: A column, such as a customer, whose rows are held out together.
    """
    from contextures.diagnostics.size import recommend_size
    from contextures.io.features import embedding_of
    from contextures.prepare.targets import read_target
    from contextures.report import size as words

    with report.running() as seed:
        dataset = source.dataset(data, target, group)
        y, classify = read_target(dataset.named[target], target, task)
        X = embedding_of(dataset, data, source.scale)
        found = recommend_size(X, y, classify, groups=dataset.groups(group), random_state=seed)
    summary = {"data": data.name, "target": target, **asdict(found)}
    report.finish("size", summary, words.answers(summary), [words.forecast_table(summary)])
