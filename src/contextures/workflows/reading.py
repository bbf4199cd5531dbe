"""Reading a file together with the contexts that will learn from it, since each needs the other."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from contextures.core.context import Trait
from contextures.core.solver import Solver
from contextures.data.dataset import Dataset, Wanted
from contextures.data.files.data_file import DataFile
from contextures.data.kinds import as_input, source_to_learn_from
from contextures.data.labels.reading import Evidence
from contextures.data.sequences.input import in_order
from contextures.data.source import Source
from contextures.encoders.context_encoder import any_has
from contextures.encoders.encoder import Encoder
from contextures.encoders.pretrained import embedded_dataset, embedder_for
from contextures.encoders.specs import outline_spec, read_named_files
from contextures.runtime.errors import InputError, argument
from contextures.runtime.progress import stage
from contextures.runtime.types import Array


def open_source(data: DataFile) -> Source:
    """Return the source that reads `data` whole. A pretrained model is checked before any row."""
    has_model = data.model is not None or data.files
    return source_to_learn_from(data, embedder_for(data) if has_model else None)


def read_dataset(source: Source, wanted: Wanted) -> Dataset:
    """Read all the rows, with the `wanted` columns set apart."""
    with stage(f"Reading {source.path.name}"):
        dataset = source.read(wanted)
        if source.data.model is not None:
            dataset = embedded_dataset(dataset, source.data)
    if wanted.target is not None:
        return dataset.without_markers(wanted.target, source.data.unlabelled)
    for name in ("unlabelled", "real_labels"):
        if getattr(source.data, name):
            raise InputError(f"{argument(name)} needs {argument('target')}.")
    return dataset


def labels_of(
    dataset: Dataset, target: str, task: str | None, group: str | None
) -> tuple[Array, bool]:
    """Return the labels, and whether they are classes. For whole numbers, the rows may say."""
    evidence = Evidence(lambda: as_input(dataset.X), dataset.groups(group))
    return dataset.target(target, task, evidence)


def built_contexts(contexts: Sequence[Any], solver: str | Solver) -> list[Any]:
    """Build each SPEC but for its files, so that a bad one is refused before any data is read."""
    return [_built(each, solver) if isinstance(each, str) else each for each in contexts]


def _built(spec: str, solver: str | Solver) -> Any:
    built = outline_spec(spec)
    if isinstance(built, Encoder):  # it has a solver of its own, which no SPEC can name
        built.set_params(solver=solver)
    return built


def read_for_contexts(
    source: Source, wanted: Wanted, group: str | None = None, contexts: Sequence[Any] = ()
) -> Dataset:
    """Return the rows, and give the `built_contexts` the files that they name.

    Those files may name rows by their IDs, and a context may ask for the rows in order.
    """
    dataset = read_dataset(source, replace(wanted, others=[group, source.data.forward]))
    for context in contexts:
        read_named_files(context, dataset.ids, source.data.side_reading)
    asked = any_has(contexts, Trait.SEQUENCES) if contexts else None
    return replace(dataset, X=in_order(dataset, source.data, group, asked))
