"""The commands that write a row of output for each row of input: predict, transform and embed."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from contextures.cli.options import Flag, Output, PretrainedOptions, ReadOptions, RunOptions
from contextures.cli.terminal import print_written
from contextures.runtime.advice import unused_name


def predict(
    model: Path,
    data: Path,
    /,
    *,
    out: Annotated[Path | None, Parameter(name=("--out", "-o"))] = None,
    coverage: float | None = None,
    accuracy: float | None = None,
    threshold: float | None = None,
    unfamiliar: Flag = False,
    guess: str | None = None,
    scheduler: str | None = None,
    overwrite: Flag = False,
    source: ReadOptions = ReadOptions(),
    run: RunOptions = RunOptions(),
) -> None:
    """Predict the target for each row, with each class's probability.

    Args:
        model: The folder that fit wrote.
        data: A table, matrix or folder like the one that the model was fitted on.
        out: A .csv, .tsv, .parquet or .npy file. With --scheduler, it may be a new folder. By
            default it is predictions.csv, with a number if that name is taken.
        coverage: For numbers, add low and high, which hold the truth for this share of the rows.
        accuracy: For classes or tags, add sure, which marks rows of which at least this share is
            right.
        threshold: For two classes, predict the rarer one from this probability on. For tags, give
            every tag from it on.
        unfamiliar: Add unfamiliar, which marks the rows that are unlike any in training.
        guess: The column of guesses. By default that of the fit, if the data has it.
        scheduler: The address of a Dask scheduler, or "local", to work by partition.
        overwrite: Replace a file at --out even if it is your own, or you have changed it.
    """
    from contextures.predictors.loading import load
    from contextures.workflows import predict_file

    out = out or Path(unused_name("predictions.csv"))
    fitted = load(model).set_params(**run.resources())
    file = source.file(data, scheduler=scheduler, guess=guess)
    n_rows = predict_file(
        fitted,
        file,
        out,
        coverage=coverage,
        accuracy=accuracy,
        threshold=threshold,
        unfamiliar=unfamiliar,
        overwrite=overwrite,
    )
    print_written(n_rows, out, run.json)


def transform(
    model: Path,
    data: Path,
    /,
    *,
    out: Output,
    frames: Flag = False,
    scheduler: str | None = None,
    overwrite: Flag = False,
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
        overwrite: Replace a file at --out even if it is your own, or you have changed it.
    """
    from contextures.predictors.loading import load
    from contextures.workflows import transform_file

    fitted = load(model).set_params(**run.resources())
    n_rows = transform_file(
        fitted, source.file(data, scheduler=scheduler), out, frames=frames, overwrite=overwrite
    )
    print_written(n_rows, out, run.json)


def embed(
    data: Path,
    /,
    *,
    out: Output,
    text: str | None = None,
    resume: bool = True,
    scheduler: str | None = None,
    pretrained: PretrainedOptions = PretrainedOptions(),
    overwrite: Flag = False,
    source: ReadOptions = ReadOptions(),
    run: RunOptions = RunOptions(),
) -> None:
    """Turn text, images or recordings into a pretrained model's features, z1, z2, and so on.

    Args:
        data: A table with a column of text or of paths, or a folder of images or recordings.
        out: A .csv, .tsv, .parquet or .npy file. With --scheduler, it may be a new folder.
        text: The column to embed. By default, the only one of sentences.
        resume: Go on from the checkpoint that an interrupted run left beside --out.
        scheduler: The address of a Dask scheduler, or "local", to work by partition.
        overwrite: Replace a file at --out even if it is your own, or you have changed it.
    """
    from contextures.workflows import embed_file

    file = source.file(data, text=text, scheduler=scheduler, **pretrained.arguments())
    n_rows = embed_file(file, out, resume=resume, overwrite=overwrite, **run.resources())
    print_written(n_rows, out, run.json)
