"""Options that several commands share."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from contextures.runtime.checks import check_count
from contextures.runtime.errors import InputError, import_extra

if TYPE_CHECKING:
    from contextures.io.dataset import Dataset
    from contextures.io.tables import Reading

Flag = Annotated[bool, Parameter(negative=())]
Repeated = Annotated[tuple[str, ...], Parameter(negative=(), show_default=False)]
Output = Annotated[Path, Parameter(name=("--out", "-o"))]
TaskName = Literal["classification", "regression"]


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """
    Args:
        id: The column that names each row. It is never learned from, and leads every output.
        encoding: The encoding of text files, such as cp1252.
        decimal: The decimal mark, "." or ",", where a file leaves it open.
        date_order: Whether 01/02/2024 has the day or the month first, where a file leaves it open.
    """

    id: str | None = None
    encoding: str = "utf-8"
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None

    def reading(self) -> "Reading":
        from contextures.io.tables import Reading

        return Reading(self.encoding, self.decimal, self.date_order)


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class EmbeddingOptions(ReadOptions):
    """
    Args:
        labels: A file that holds the target, factor or group columns, joined on --id or else by
            row order.
        drop: A column not to learn from. Repeat it for several.
        scale: Standardise the columns. By default, only fit and score do, and only for tables.
    """

    labels: Path | None = None
    drop: Repeated = ()
    scale: bool | None = None

    def dataset(self, path: Path, *names: str | None, **folder: Any) -> "Dataset":
        from contextures.io.dataset import read_dataset
        from contextures.runtime.progress import stage

        given = [name for name in names if name is not None]
        if self.labels and not given and not self.id:
            raise InputError(
                f"--labels needs --target, to say which column of {self.labels} it is."
            )
        with stage(f"Reading {path.name}"):
            terms = self.labels, self.id, self.drop
            return read_dataset(path, self.reading(), given, *terms, **folder)


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class DataOptions(EmbeddingOptions):
    """
    Args:
        time: The column that orders a long table's rows, for the context future.
        text: The column of sentences, for the context future or for --model.
        image_size: For a folder of images, their longer side in pixels. By default at most 64.
    """

    time: str | None = None
    text: str | None = None
    image_size: int | None = None

    def dataset(self, path: Path, *names: str | None, **folder: Any) -> "Dataset":
        size = self.image_size and check_count("--image-size", self.image_size, 1, 1024)
        return super().dataset(path, *names, image_size=size, **folder)

    def rows(self, dataset: "Dataset", contexts: list[Any] | None, group: str | None) -> Any:
        """The data's X, as `Sequences` if it or a context asks for that."""
        from contextures.estimators.encoder import reads_sequences
        from contextures.io.dataset import require_column
        from contextures.prepare.sequences import Sequences, as_sequences

        X = dataset.X
        if self.text and hasattr(X, "iloc"):
            require_column(X, self.text, "The data")
        if not (isinstance(X, Sequences) or reads_sequences(contexts) or self.time):
            return X
        if self.time and contexts and not reads_sequences(contexts):
            raise InputError("--time is for the context future. Add that context, or leave it out.")
        if hasattr(X, "iloc"):
            if "embedder" in X.attrs:
                raise InputError("--model does not go with future or --time. Run embed first.")
            if self.time and self.time == self.id and dataset.ids is not None:
                X = X.assign(**{self.time: dataset.ids})
            X = X.assign(**{group: dataset.named[group].to_numpy()}) if group else X
            return Sequences(X, time=self.time, group=group, text=self.text)
        if self.time or self.text:
            raise InputError("--time and --text name columns, and the data is no table.")
        return as_sequences(X, dataset.groups(group))

    def contexts(self, specs: Sequence[str], dataset: "Dataset") -> list[Any] | None:
        from contextures.estimators.specs import parse_spec

        return [parse_spec(spec, dataset.ids, self.reading()) for spec in specs] or None


@Parameter(name="*", group="Running")
@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """
    Args:
        seed: Seeds every random choice.
        device: cpu, or a torch device such as cuda.
        threads: How many threads to use. By default, all cores.
        memory: The budget for working memory, such as 4GB. By default, most of what is free.
        json: Print the result as JSON.
    """

    seed: int = 0
    device: str = "cpu"
    threads: int | None = None
    memory: str | None = None
    json: Flag = False

    def resources(self) -> dict[str, Any]:
        """As the estimators' arguments."""
        return {"device": self.device, "n_jobs": self.threads, "memory": self.memory}


def on_cluster(scheduler: str | None) -> AbstractContextManager[Any]:
    if scheduler is None:
        return nullcontext()
    return import_extra("contextures.io.cluster", "distributed").joined(scheduler)
