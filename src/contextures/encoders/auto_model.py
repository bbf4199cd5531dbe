"""The rule of `auto`: which pretrained model suits which column, and when none is wanted."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pandas as pd

from contextures.core.context import Trait
from contextures.core.solver import Solver
from contextures.data.columns.embedded import Embedder
from contextures.data.columns.table import Table, require_column
from contextures.data.pretrained import recognising
from contextures.data.pretrained.languages import are_english
from contextures.pretrained.catalogue import ENGLISH, MULTILINGUAL, PHOTOS, RECORDINGS, KnownModel
from contextures.pretrained.embedders import KnownEmbedder, fastest_embedder
from contextures.pretrained.fetching import Unreachable
from contextures.runtime.advice import also, in_lines, rerun, retry
from contextures.runtime.checks import check_choice
from contextures.runtime.errors import InputError, argument
from contextures.runtime.notices import Code, notify
from contextures.solvers.choice import as_solver

AUTO, NONE = "auto", "none"
#: Set to "none", it makes `auto` choose nothing, for programs that cannot be given the option.
_VARIABLE = "CONTEXTURES_MODEL"
#: Contexts with these traits work on the rows' own pixels, words or order.
_NEEDING_OWN_ROWS = (Trait.VIEWS, Trait.SEQUENCES)


def is_auto(model: Any) -> bool:
    return isinstance(model, str) and model == AUTO


def wanted_model(model: Any, contexts: Iterable[Any] | None = None) -> Any:
    """Return the user's `model`, or None if that is "none", or is `auto` and must step aside."""
    if not is_auto(model):
        return None if isinstance(model, str) and model == NONE else model
    if check_choice(_VARIABLE, os.environ.get(_VARIABLE) or AUTO, (AUTO, NONE)) == NONE:
        return None
    return None if any(have(contexts, trait) for trait in _NEEDING_OWN_ROWS) else AUTO


def have(contexts: Iterable[Any] | None, trait: Trait) -> bool:
    """Say whether a context or an encoder has the trait. Anything else is refused later."""
    return any(each.has(trait) for each in contexts or () if hasattr(each, "has"))


def trains_on_own_rows(contexts: Iterable[Any] | None, solver: str | Solver) -> bool:
    """Say whether the user has asked for a network, which learns from pixels or sound itself."""
    encoders = [each for each in contexts or () if hasattr(each, "count_networks")]
    return as_solver(solver).trains or any(each.count_networks() for each in encoders)


def chosen_model(embedder: Embedder | None) -> KnownModel | None:
    """Return the embedder's model if `auto` chose it."""
    if isinstance(embedder, KnownEmbedder) and not embedder.is_as_published:
        return embedder.model
    return None


def suitable_models(
    table: Table, text: str | None = None, files: str | None = None
) -> dict[str, KnownModel]:
    """Return the model for each column of prose or of paths to photos. Nothing is downloaded.

    A column that the user names as the `text`, or as the `files`, is the only one of its kind.
    """
    models: dict[str, KnownModel] = {}
    if table.frame.columns.map(str).has_duplicates:  # the preparation refuses those
        return models
    for label, column in table.frame.items():
        if table.kinds.get(str(label), "text") != "text":
            continue
        cells = recognising.sampled_texts(column)
        if cells.empty:
            continue
        if recognising.name_images(cells):
            is_open = not files and str(label) not in table.kinds
            if is_open and recognising.are_paths_to_photos(table, cells):
                models[str(label)] = PHOTOS
        elif not text and recognising.is_prose(table, label, cells):
            models[str(label)] = _model_of_language(cells)
    if text:
        label = require_column(table.frame, text, "The data")
        if table.kinds.get(str(label), "text") == "text":
            models[str(label)] = _model_of_language(recognising.sampled_texts(table.frame[label]))
    if files:
        label = require_column(table.frame, files, "The data")
        if not recognising.name_images(recognising.sampled_texts(table.frame[label])):
            raise InputError(
                f"The column {label!r} holds no paths to images. For other files, such as "
                f"recordings, name a pretrained model with {argument('model')}."
            )
        models[str(label)] = PHOTOS
    return models


def _model_of_language(texts: pd.Series) -> KnownModel:
    return ENGLISH if are_english(recognising.beginnings(texts).tolist()) else MULTILINGUAL


def auto_embedders(
    table: Table, text: str | None = None, files: str | None = None
) -> dict[str, Embedder]:
    """Return the embedders of the `suitable_models`. Nothing is downloaded."""
    models = suitable_models(table, text, files)
    return {name: fastest_embedder(model) for name, model in models.items()}


def with_models_fetched(table: Table) -> Table:
    """Fetch the models that `auto` chose. Texts and recordings can do without theirs."""
    embedders = dict(table.embedders)
    for name, embedder in table.embedders.items():
        model = chosen_model(embedder)
        if model is None or name in table.embedded:
            continue
        try:
            model.fetch()
        except Unreachable as error:
            if model.reads == "images":
                is_column = table.files is None and table.media is None
                raise _no_model_of_photos(name if is_column else None, error) from error
            _note_missing(name, model, error)
            del embedders[name]
    return replace(table, embedders=embedders)


def _note_missing(column: str, model: KnownModel, error: Unreachable) -> None:
    finding = f"{column!r} was read by its n-grams alone, which is usually less accurate."
    if model == RECORDINGS:
        finding = "The recordings got no pretrained model, which is less accurate on speech."
    text = in_lines(
        f"{finding} {error}",
        rerun("To do without the model, and without this warning", model=NONE),
    )
    notify(Code.NO_PRETRAINED_MODEL, text, column)


def _no_model_of_photos(column: str | None, error: Unreachable) -> InputError:
    """Pixels are far worse, so only the user may settle for them."""
    if column is None:
        without = retry("Or, to learn from the pixels, which is far less accurate", model=NONE)
    else:
        without = retry("Or, to do without the photos", drop=also(column), files=None)
    again = retry("With a network, or with that copy")
    return InputError(in_lines(f"Photos need a model. {error}", again, without))


def photo_embedder() -> Embedder:
    return fastest_embedder(PHOTOS)


def recording_embedder() -> Embedder:
    return fastest_embedder(RECORDINGS)
