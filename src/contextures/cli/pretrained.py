"""The options and the bookkeeping of commands that run a pretrained model."""

import hashlib
import json
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from cyclopts import Parameter

from contextures.cli.options import DataOptions, RunOptions
from contextures.runtime.errors import InputError, listing
from contextures.runtime.notices import Code, ContextureWarning, notify, notify_count

if TYPE_CHECKING:
    from contextures.io.dataset import Dataset

_CHUNK_TEXTS, _CHUNK_FILES = 2048, 64
_WORD_BREAK = "[ \u0e00-\u0e7f\u3040-\u9fff]"  # Thai, Japanese and Chinese have no spaces


@Parameter(name="*", group="A pretrained model")
@dataclass(frozen=True, kw_only=True)
class PretrainedOptions:
    """
    Args:
        model: A Hugging Face name or a local folder, to embed the --text or --files column, or a
            folder of images or recordings.
        files: The column of paths to images or recordings, from the table's own folder.
        layer: The hidden layer, where 0 is the input's embedding. By default, the output.
        pooling: How positions become one vector. auto follows the model's own recipe.
        revision: The model's branch, tag or commit on the hub.
        max_length: The most tokens of a text.
    """

    model: str | None = None
    files: str | None = None
    layer: int | None = None
    pooling: Literal["auto", "mean", "cls", "last", "max"] = "auto"
    revision: str | None = None
    max_length: int | None = None

    def embedder(self, data: Path, run: RunOptions, checkpoint: Path, resume: bool) -> "Embedding":
        from contextures.estimators.extras import neural
        from contextures.io.tables import is_matrix, parquet_files
        from contextures.prepare.embedded import Embedder

        if not self.model:
            raise InputError("Name a pretrained model with --model.")
        if not data.exists() or is_matrix(data):
            why = "is a matrix already" if data.exists() else "does not exist"
            raise InputError(f"{data} {why}. Give a table, or a folder of images or recordings.")
        folder = data.is_dir() and not parquet_files(data)
        name = str(Path(self.model).resolve()) if Path(self.model).is_dir() else self.model
        encoder = neural("pretrained.encoder").Pretrained(
            name, self.layer, self.pooling, revision=self.revision, max_length=self.max_length
        )
        opened = encoder._open(folder or bool(self.files))
        if (opened.reads == "text") == (folder or bool(self.files)):
            remedy = "a table" if opened.reads == "text" else "a folder of them, or --files COLUMN"
            raise InputError(f"{self.model} reads {opened.reads}. Give it {remedy}.")
        embedder = Embedder(encoder, opened.reads != "text", opened.fingerprint)
        return Embedding(embedder, self.files, folder, run, checkpoint, resume)


@dataclass(frozen=True)
class Embedding:
    """Embeds a chunk at a time. Each is kept in `checkpoint`, under a digest of its inputs."""

    embedder: Any
    files: str | None
    of_folder: bool
    run: RunOptions
    checkpoint: Path
    resume: bool

    def column(self, table: Any, text: str | None) -> str:
        """The one that was named, or else the only one of sentences."""
        from contextures.io.dataset import require_column

        if name := self.files or text:
            return require_column(table, name, "The data")
        some = table[:2000].select_dtypes(["object", "string"]).astype(str)
        breaks = {name: some[name].str.strip().str.count(_WORD_BREAK).mean() for name in some}
        worded = [name for name in some if breaks[name] >= 2]
        found = worded or list(table.columns)
        if len(found) != 1:
            raise InputError(f"Name the column to embed with --text, one of {listing(found, 12)}.")
        if table.shape[1] == 1 and str(found[0]).count(" ") >= 2:
            notify(
                Code.HEADER_IN_DOUBT,
                f"The first line, {found[0][:40]!r}, was read as a header, and not embedded.",
            )
        return found[0]

    def __call__(self, inputs: list[Any]) -> Any:
        import numpy as np

        from contextures.estimators.base import as_backend
        from contextures.runtime.progress import listening, stage
        from contextures.runtime.resources import blocks, using

        chunks = blocks(len(inputs), _CHUNK_FILES if self.embedder.files else _CHUNK_TEXTS)
        found = []
        resources = using(self.run.threads, self.run.memory, as_backend(self.run.device))
        with resources, stage("Embedding", len(chunks)) as advance, listening(None):
            for at in chunks:
                found.append(self._chunk(inputs[at]))
                advance()
        return np.concatenate(found)

    def _chunk(self, inputs: list[Any]) -> Any:
        import numpy as np

        from contextures.io.atomic import new_file

        stats = [item.stat() for item in inputs if isinstance(item, Path) and item.is_file()]
        about = [self.embedder.encoder.get_params(), self.embedder.fingerprint, inputs]
        about.append([(stat.st_size, stat.st_mtime_ns) for stat in stats])
        path = self.checkpoint / f"{hashlib.sha256(repr(about).encode()).hexdigest()[:24]}.npz"
        if not (self.resume and path.exists()):
            with warnings.catch_warnings(record=True) as caught:
                Z = self.embedder(inputs)
            ours = [w.message for w in caught if isinstance(w.message, ContextureWarning)]
            counts = [(w.subject, w.count, str(w).split(f"{w.count:,} ", 1)[-1]) for w in ours]
            with new_file(path) as draft:
                np.savez(draft, Z=Z, counts=json.dumps(counts))
        with np.load(path) as kept:
            for counted in json.loads(kept["counts"].item()):
                notify_count(*counted)
            return kept["Z"]

    def dataset(self, data: Path, source: DataOptions, *names: str | None) -> "Dataset":
        """With its column replaced by vectors. A folder's unreadable files are left out."""
        from contextures.io.folders import path_names

        listed = path_names(data, model_files(self.embedder, data)) if self.of_folder else None
        dataset = source.dataset(data, *names, listed=listed)
        name = "file" if self.of_folder else self.column(dataset.X, source.text)
        Z = self(self.embedder.inputs(dataset.X[name], data if self.of_folder else data.parent))
        X, readable = dataset.X.assign(**{name: list(Z)}), Z[:, 0] == Z[:, 0]
        if not readable.any():
            raise InputError(f"None of the files that {data} holds or lists can be read.")
        X.attrs["embedder"] = self.embedder
        dataset = replace(dataset, X=X)
        return dataset.only(readable) if self.of_folder else dataset


def folder_vectors(embed: Any, embedder: Any, folder: Path) -> Iterator[tuple[Any, list[str]]]:
    """The vectors of a folder's readable files, with their relative paths."""
    import numpy as np

    from contextures.io.folders import path_names
    from contextures.runtime.resources import blocks

    files, count = model_files(embedder, folder), 0
    for at in blocks(len(files), 4096):
        Z = embed(files[at])
        if (kept := np.flatnonzero(np.isfinite(Z[:, 0]))).size:
            count += len(kept)
            yield Z[kept], path_names(folder, [files[at.start + row] for row in kept])
    if not count:
        raise InputError(f"No file in {folder} can be read.")


def model_files(embedder: Any, folder: Path) -> list[Path]:
    from contextures.io.audio import audio_files
    from contextures.io.images import image_files

    reads = embedder.encoder._open(embedder.files).reads
    files = {"images": image_files, "recordings": audio_files}.get(reads, lambda _: [])(folder)
    if not files:
        raise InputError(f"{embedder.encoder.model} reads {reads}, and {folder} holds none.")
    return files
