"""Reading a file together with the contexts that will learn from it, since each needs the other."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from contextures.core.context import Trait
from contextures.core.solver import Solver
from contextures.data.columns.table import Table
from contextures.data.dataset import Dataset, Wanted, refuse_dropping
from contextures.data.files.data_file import DataFile
from contextures.data.images.input import ImageFolder
from contextures.data.input import Input
from contextures.data.kinds import as_input, source_to_learn_from
from contextures.data.labels.filled import refuse_filled_answers
from contextures.data.labels.guesses import (
    check_is_not_the_target,
    check_some_are_given,
    check_takes_guesses,
)
from contextures.data.labels.reading import Evidence
from contextures.data.matrix.input import MatrixFile
from contextures.data.pretrained.recognising import are_photos
from contextures.data.pretrained.sources import FileList
from contextures.data.sequences.input import RecordingFolder, in_order
from contextures.data.source import Source
from contextures.encoders.auto_model import (
    is_auto,
    photo_embedder,
    trains_on_own_rows,
    wanted_model,
)
from contextures.encoders.context_encoder import any_has
from contextures.encoders.encoder import Encoder
from contextures.encoders.pretrained import (
    as_photos,
    as_recordings,
    embedded_dataset,
    embedder_for,
    with_embedders,
)
from contextures.encoders.specs import outline_spec, read_named_files
from contextures.runtime.errors import InputError, argument
from contextures.runtime.progress import stage
from contextures.runtime.types import Array
from contextures.targets import Tags


def open_source(
    data: DataFile, contexts: Sequence[Any] = (), solver: str | Solver = "auto"
) -> Source:
    """Return the source that reads `data` whole, as these `contexts` and this `solver` need it.

    A model that the user has named is checked before any row is read.
    """
    data = replace(data, model=wanted_model(data.model, contexts))
    if is_auto(data.model) and data.time:
        data = replace(data, model=None)
    if data.model is None and data.files:
        raise InputError(f"Name a pretrained model with {argument('model')}.")
    if data.model is not None and not is_auto(data.model):
        return source_to_learn_from(data, embedder_for(data))
    source = source_to_learn_from(data)
    if data.model is None or not isinstance(source, ImageFolder | MatrixFile | RecordingFolder):
        return source
    if data.image_size or trains_on_own_rows(contexts, solver):
        return source_to_learn_from(replace(data, model=None))
    if isinstance(source, ImageFolder) and are_photos(source.files):
        refuse_dropping(data)
        return FileList(source, photo_embedder())
    return source


def read_dataset(source: Source, wanted: Wanted) -> Dataset:
    """Read all the rows, with the `wanted` columns set apart and their embedders decided."""
    data = source.data
    with stage(f"Reading {source.path.name}"):
        dataset = source.read(wanted)
    if isinstance(dataset.X, Table):
        dataset = replace(dataset, X=with_embedders(dataset.X, data.model, data.text, data.files))
    elif isinstance(dataset.X, Input):
        dataset = _with_draw_to_embed(dataset, data)
    elif isinstance(source, MatrixFile) and data.model and (photos := as_photos(dataset.X)):
        dataset = replace(dataset, X=photos)
    elif isinstance(source, RecordingFolder) and data.model:
        dataset = replace(dataset, X=as_recordings(dataset.X))
    if wanted.target is not None:
        table = dataset.X.table() if isinstance(dataset.X, Input) else dataset.X
        if isinstance(table, Table):
            refuse_filled_answers(table.frame, dataset.named[wanted.target], wanted.target)
        return dataset.without_markers(wanted.target, source.data.unlabelled)
    for name in ("unlabelled", "real_labels", "tags"):
        if getattr(source.data, name):
            raise InputError(f"{argument(name)} needs {argument('target')}.")
    return dataset


def _with_draw_to_embed(dataset: Dataset, data: DataFile) -> Dataset:
    """If a cluster's table needs a pretrained model, go on with the rows that were fetched."""
    if (table := dataset.X.fetched_table()) is None:
        return dataset
    table = with_embedders(table, data.model, data.text, data.files)
    return replace(dataset, X=table) if table.embedders else dataset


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
    source: Source,
    wanted: Wanted,
    group: str | None = None,
    contexts: Sequence[Any] = (),
    embed: Callable[[Dataset], Dataset] | None = embedded_dataset,
) -> Dataset:
    """Return the rows, and give the `built_contexts` the files that they name.

    Those files may name rows by their IDs, and a context may ask for the rows in order. Without
    `embed`, a table's embedders are decided, and the caller embeds the rows that it needs.
    """
    guess = source.data.guess
    if guess is not None and source.data.tags is not None:
        check_takes_guesses(Tags)
    if guess is not None and wanted.target is not None:
        check_is_not_the_target(guess, wanted.target)
    dataset = read_dataset(source, replace(wanted, others=[group, source.data.forward, guess]))
    if guesses := dataset.guesses(guess):
        check_some_are_given(guesses)
    if embed:
        dataset = embed(dataset)
    for context in contexts:
        read_named_files(context, dataset.ids, source.data.side_reading)
    asked = any_has(contexts, Trait.SEQUENCES) if contexts else None
    return replace(dataset, X=in_order(dataset, source.data, group, asked))
