"""contextures audit"""

from dataclasses import asdict
from pathlib import Path

from contextures.cli.options import EmbeddingOptions
from contextures.cli.runs import ReportOptions
from contextures.runtime.errors import InputError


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
    from contextures.diagnostics import composition
    from contextures.io.features import embedding_of, read_factor
    from contextures.report import audit as words

    names = [name.strip() for name in factors.split(",") if name.strip()]
    if len({name.casefold() for name in names}) < max(len(names), 2):
        raise InputError(
            f"--factors needs two or more different columns, as in A,B; not {factors!r}."
        )
    with report.running() as seed:
        dataset = source.dataset(data, *names)
        known = {name: read_factor(dataset.named[name]) for name in names}
        Z = embedding_of(dataset, data, source.scale)
        found = composition.audit(Z, known, k=k, mlp=mlp, random_state=seed)
    summary = {"data": data.name, **asdict(found)}
    tables = [words.measure_table(summary), words.collect_table(summary, 10)]
    report.finish("audit", summary, words.answers(summary), tables)
