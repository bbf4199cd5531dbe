"""contextures transform"""

from pathlib import Path

from contextures.cli.options import Output, ReadOptions, RunOptions


def transform(
    model: Path,
    data: Path,
    /,
    *,
    out: Output,
    scheduler: str | None = None,
    source: ReadOptions = ReadOptions(),
    run: RunOptions = RunOptions(),
) -> None:
    """Embed each row, as the columns z1, z2, and so on.

    Args:
        model: The folder that fit wrote.
        data: A table or matrix with the columns that the model was fitted on.
        out: A .csv, .tsv, .parquet or .npy file. With --scheduler, it may be a new folder.
        scheduler: The address of a Dask scheduler, or "local", to work by partition.
    """
    from contextures import load
    from contextures.cli.applying import apply_model, embedding_columns

    apply_model(load(model), embedding_columns, data, out, scheduler, source, run)
