"""contextures predict"""

from pathlib import Path

from contextures.cli.options import Output, ReadOptions, RunOptions
from contextures.runtime.errors import InputError


def predict(
    model: Path,
    data: Path,
    /,
    *,
    out: Output,
    scheduler: str | None = None,
    source: ReadOptions = ReadOptions(),
    run: RunOptions = RunOptions(),
) -> None:
    """Predict the target for each row, with each class's probability.

    Args:
        model: The folder that fit wrote.
        data: A table, matrix or folder like the one that the model was fitted on.
        out: A .csv, .tsv, .parquet or .npy file. With --scheduler, it may be a new folder.
        scheduler: The address of a Dask scheduler, or "local", to work by partition.
    """
    from contextures import load
    from contextures.cli.applying import apply_model, prediction_columns

    fitted = load(model)
    if not hasattr(fitted, "predict"):
        raise InputError(f"{model} was fitted without --target, so it can only transform.")
    apply_model(fitted, prediction_columns, data, out, scheduler, source, run)
