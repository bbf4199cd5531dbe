"""contextures transform"""

from pathlib import Path

from contextures.cli.options import Flag, Output, ReadOptions, RunOptions


def transform(
    model: Path,
    data: Path,
    /,
    *,
    out: Output,
    frames: Flag = False,
    scheduler: str | None = None,
    source: ReadOptions = ReadOptions(),
    run: RunOptions = RunOptions(),
) -> None:
    """Embed each row, as the columns z1, z2, and so on.

    Args:
        model: The folder that fit wrote.
        data: A table, matrix or folder like the one that the model was fitted on.
        out: A .csv, .tsv, .parquet or .npy file. With --scheduler, it may be a new folder.
        frames: For a model of the context future, give a row for each frame of each sequence.
        scheduler: The address of a Dask scheduler, or "local", to work by partition.
    """
    from contextures import load
    from contextures.cli.applying import apply_model, embedding_columns, frame_columns

    columns = frame_columns if frames else embedding_columns
    apply_model(load(model), columns, data, out, scheduler, source, run)
