"""contextures embed"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from contextures.cli.options import Output, ReadOptions, RunOptions
from contextures.cli.pretrained import PretrainedOptions, folder_vectors, model_files
from contextures.cli.terminal import print_written
from contextures.cli.training import checkpoint_folder, remove_checkpoints


def embed(
    data: Path,
    /,
    *,
    out: Output,
    text: str | None = None,
    resume: bool = True,
    pretrained: PretrainedOptions = PretrainedOptions(),
    source: ReadOptions = ReadOptions(),
    run: RunOptions = RunOptions(),
) -> None:
    """Turn text, images or recordings into a pretrained model's features, z1, z2, and so on.

    Args:
        data: A table with a column of text or of paths, or a folder of images or recordings.
        out: A .csv, .tsv, .parquet or .npy file.
        text: The column to embed. By default, the only one of sentences.
        resume: Go on from the checkpoint that an interrupted run left beside --out.
    """
    import pandas as pd

    from contextures.io.dataset import id_text, require_column
    from contextures.io.folders import path_names
    from contextures.io.outputs import check_output, with_paths, write_chunks
    from contextures.io.tables import table_chunks

    check_output(out, data)
    embedding = pretrained.embedder(data, run, checkpoint_folder(out), resume)

    def columns(Z: Any) -> pd.DataFrame:
        return pd.DataFrame(Z, columns=[f"z{i + 1}" for i in range(Z.shape[1])])

    def of_table() -> Iterator[pd.DataFrame]:
        name = text
        for table in table_chunks(data, source.reading()):
            key = source.id and require_column(table, source.id, data)
            name = embedding.column(table, name)
            for start in range(0, len(table), 50_000):
                part = table[start : start + 50_000]
                frame = columns(embedding(embedding.embedder.inputs(part[name], data.parent)))
                if key and out.suffix.lower() != ".npy":
                    frame.insert(0, key, id_text(part[key]), allow_duplicates=True)
                yield frame

    frames = of_table()
    if embedding.of_folder:
        every = path_names(data, model_files(embedding.embedder, data))
        found = folder_vectors(embedding, embedding.embedder, data)
        frames = with_paths(((columns(Z), paths) for Z, paths in found), every, out)
    rows = write_chunks(out, frames)
    remove_checkpoints(out)
    print_written(rows, out, run.json)
