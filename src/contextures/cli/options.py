"""Flags that several commands share."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from contextures.runtime.advice import (
    in_lines,
    retry,
)
from contextures.runtime.errors import InputError

if TYPE_CHECKING:
    from contextures.data.files.data_file import DataFile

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
        encoding: The encoding of those text files that are not UTF-8, such as cp1252.
        decimal: The decimal mark, "." or ",", where a file leaves it open.
        date_order: Whether 01/02/2024 has the day or the month first, where a file leaves it open.
        header: Whether the first row names the columns. Without one, they are c1, c2, and so on.
    """

    id: str | None = None
    encoding: str = "utf-8"
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    header: bool | None = None

    def file(self, path: Path, **more: Any) -> "DataFile":
        """Return the data at `path`, to be read as these flags and `more` arguments say."""
        from contextures.data.files.data_file import DataFile

        known = {field.name for field in fields(DataFile)}
        given = {name: value for name, value in vars(self).items() if name in known}
        return DataFile(path, **given, **more)


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class EmbeddingOptions(ReadOptions):
    """
    Args:
        labels: A file that holds the target, factor or group columns. A sheet from suggest knows
            its rows. Any other is joined on --id, or else by row order. Repeat it for several.
        drop: A column not to learn from. Repeat it for several.
        scale: Standardise the columns. By default, only fit and score do, and only for tables.
        column: NAME=KIND overrules how a column is read. KIND is number, date, category, code,
            text, vectors or dropped. Repeat it for several.
        unlabelled: A value of the target that means "no label", such as -1. Repeat it for several.
        real_labels: A value of the target that is a label, though it looks like a gap, a marker
            or several tags. Repeat it for several.
        tags: The separator, such as ';', if the target holds several tags for each row. A lone
            separator means no tag, and an empty cell is unlabelled.
    """

    labels: Annotated[tuple[Path, ...], Parameter(negative=(), show_default=False)] = ()
    drop: Repeated = ()
    scale: bool | None = None
    column: Repeated = ()
    unlabelled: Annotated[Repeated, Parameter(allow_leading_hyphen=True)] = ()
    real_labels: Annotated[Repeated, Parameter(name="--real-label", allow_leading_hyphen=True)] = ()
    tags: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None

    def file(self, path: Path, **more: Any) -> "DataFile":
        kinds = {}
        for given in self.column:
            name, _, kind = given.rpartition("=")
            if not name:
                raise InputError(f"--column takes NAME=KIND, such as zip=category, not {given!r}.")
            kinds[name] = kind.strip().lower()
        return super().file(path, columns=kinds or None, **more)


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class DataOptions(EmbeddingOptions):
    """
    Args:
        time: The column that orders a long table's rows, for the context future.
        text: The column of sentences, for the context future, or as the only one for --model.
        image_size: Learn from the pixels of a folder's images, with this longer side. Without a
            pretrained model it is at most 64 by default.
    """

    time: str | None = None
    text: str | None = None
    image_size: int | None = None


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
        return {"device": self.device, "n_jobs": self.threads, "memory": self.memory}


@Parameter(name="*", group="Running")
@dataclass(frozen=True, kw_only=True)
class ReportOptions(RunOptions):
    """
    Args:
        out: A folder for report.html and summary.json.
        overwrite: Replace an existing report.
    """

    out: Annotated[Path | None, Parameter(name=("--out", "-o"))] = None
    overwrite: Flag = False

    def check_out(self) -> None:
        """Refuse at the start a folder that could not be written at the end."""
        from contextures.store.runs import check_run

        if self.out is not None:
            check_run(self.out, with_model=False, overwrite=self.overwrite)

    def on_cpu(self) -> dict[str, Any]:
        """Return the seed and the resources of work that cannot use a device."""
        if self.device != "cpu":
            raise InputError(retry("This command runs on the CPU only", device=None))
        return {"random_state": self.seed, "n_jobs": self.threads, "memory": self.memory}


@Parameter(name="*", group="Training a network")
@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    """
    Args:
        network: mlp, lenet, resnet, resnet18, resnet50, vit or cpc, with options as in
            resnet:depth=2,width=48.
        objective: Such as spectral_contrastive, simclr or vicreg:variance=1.
        steps: The most steps to train for.
        batch_size: The rows in a step.
        learning_rate: The optimiser's peak rate.
        precision: mixed computes in bfloat16, and full in float32. auto takes the faster.
    """

    network: str | None = None
    objective: str | None = None
    steps: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    precision: Literal["auto", "full", "mixed"] = "auto"

    def solver(self, name: str) -> Any:
        """Return the `Neural` solver that these flags describe, or `name` if none was given."""
        if self == TrainOptions():
            return name
        if name not in ("auto", "neural"):
            cause = f"The options for training a network do not go with --solver {name}."
            raise InputError(in_lines(cause, retry("To train one", solver=None)))
        from contextures.encoders.spec_parser import parse_named
        from contextures.neural.solver import NETWORKS, OBJECTIVES, Neural

        return Neural(
            self.network and parse_named(self.network, NETWORKS, "network"),
            self.objective and parse_named(self.objective, OBJECTIVES, "objective"),
            steps=self.steps,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            precision=self.precision,
        )


@Parameter(name="*", group="A pretrained model")
@dataclass(frozen=True, kw_only=True)
class PretrainedOptions:
    """
    Args:
        model: auto gives prose, photos and recordings a model each, and none gives them none. A
            Hugging Face name or a local folder embeds the --text or --files column, or a folder.
        files: The column of paths to images or recordings, from the table's own folder.
        layer: The hidden layer, where 0 is the input's embedding. By default, the output.
        pooling: How positions become one vector. auto follows the model's own recipe.
        revision: The model's branch, tag or commit on the hub.
        max_length: The most tokens of a text.
        prefix: Text to put before each text, such as "query: " for the e5 models.
        half: Run the model in bfloat16. That is faster on a GPU, and moves the vectors slightly.
    """

    model: str = "auto"
    files: str | None = None
    layer: int | None = None
    pooling: Literal["auto", "mean", "cls", "last", "max"] = "auto"
    revision: str | None = None
    max_length: int | None = None
    prefix: str | None = None
    half: Flag = False

    def arguments(self) -> dict[str, Any]:
        """Return these flags as the arguments of a `DataFile`."""
        if self == PretrainedOptions(model=self.model, files=self.files):
            return {"model": self.model, "files": self.files}  # the core install may run it
        if self.model in ("auto", "none"):
            raise InputError("Name a pretrained model with --model.")
        from contextures.neural import Pretrained

        model = Pretrained(
            self.model,
            self.layer,
            self.pooling,
            revision=self.revision,
            max_length=self.max_length,
            prefix=self.prefix,
            half=self.half,
        )
        return {"model": model, "files": self.files}
