"""Reading a file together with the contexts that will learn from it, since each needs the other."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from contextures.core.context import Trait
from contextures.core.solver import Solver
from contextures.data.dataset import Dataset, Wanted
from contextures.data.files.data_file import DataFile
from contextures.data.kinds import embedded_source, source_to_learn_from
from contextures.data.sequences.input import in_order
from contextures.data.source import Source
from contextures.encoders.context_encoder import any_has
from contextures.encoders.encoder import Encoder
from contextures.encoders.pretrained import embedder_for
from contextures.encoders.specs import check_spec, parse_spec
from contextures.runtime.errors import InputError, argument
from contextures.runtime.progress import stage


def open_source(data: DataFile, checkpoints: Path | None = None) -> Source:
    """Return the source that reads `data` whole. Embedding keeps its state in `checkpoints`."""
    if data.model is None and not data.files:
        return source_to_learn_from(data)
    return embedded_source(data, embedder_for(data), checkpoints, resume=True)


def read_dataset(source: Source, wanted: Wanted) -> Dataset:
    """Read all the rows, with the `wanted` columns set apart."""
    with stage(f"Reading {source.path.name}"):
        dataset = source.read(wanted)
    if wanted.target is not None:
        return dataset.without_markers(wanted.target, source.data.unlabelled)
    if source.data.unlabelled:
        raise InputError(f"{argument('unlabelled')} needs {argument('target')}.")
    return dataset


def check_specs(contexts: Sequence[Any]) -> None:
    """Refuse a bad SPEC before a model is opened or any data is read, which may take long."""
    for context in contexts:
        if isinstance(context, str):
            check_spec(context)


def read_for_contexts(
    source: Source,
    wanted: Wanted,
    group: str | None,
    contexts: Sequence[Any],
    solver: str | Solver = "auto",
) -> tuple[Dataset, list[Any]]:
    """Return the rows, and `contexts` with each SPEC built.

    A SPEC's files may name rows by their IDs, and a context may ask for the rows in order.
    """
    dataset = read_dataset(source, replace(wanted, others=[group, source.data.forward]))
    built = [_built(context, dataset, source, solver) for context in contexts]
    asked = any_has(built, Trait.SEQUENCES) if built else None
    return replace(dataset, X=in_order(dataset, source.data, group, asked)), built


def _built(context: Any, dataset: Dataset, source: Source, solver: str | Solver) -> Any:
    if not isinstance(context, str):
        return context
    built = parse_spec(context, dataset.ids, source.data.side_reading)
    if isinstance(built, Encoder):  # it has a solver of its own, which no SPEC can name
        built.set_params(solver=solver)
    return built
