"""What a person would see in the rows: their texts, photos, recordings or cells."""

from enum import Enum, auto
from typing import Any

import numpy as np
import pandas as pd

from contextures.data.cells.cells import distinct_text
from contextures.data.images.reading import array_image, coloured_image
from contextures.data.images.showing import ShownImage
from contextures.data.input import Input
from contextures.data.sequences.audio import read_wave
from contextures.data.sequences.showing import Sound
from contextures.data.views import RowView, in_unit_range
from contextures.exploring.space import Space
from contextures.runtime.notices import holding
from contextures.runtime.types import Array

_WHITE = 255


class Content(Enum):
    TEXTS = auto()
    PHOTOS = auto()
    RECORDINGS = auto()
    CELLS = auto()  # of a table, a matrix or a series


def content_of(data: Input, space: Space) -> Content:
    """Say what decides how alike the rows are."""
    table = data.table()
    if table is None:
        shown = data.views(np.array([0]))[0].shown
        if isinstance(shown, ShownImage):
            return Content.PHOTOS
        return Content.RECORDINGS if isinstance(shown, Sound) else Content.CELLS
    for name in space.columns:
        if name in table.embedders and table.embedders[name].files:
            is_photo = table.embedders[name].reads() == "images"
            return Content.PHOTOS if is_photo else Content.RECORDINGS
    return Content.TEXTS if space.is_text else Content.CELLS


def column_kinds(space: Space) -> dict[str, str]:
    """Return the kind of each of a table's columns that decide, such as "number"."""
    if not space.columns or space.preparation is None:
        return {}
    decisions = space.preparation.decisions()
    return {each["column"]: each["kind"] for each in decisions if each["features"]}


def joined_cells(data: Input, names: list[str]) -> pd.Series:
    """Return each row's cells in some of a table's columns, as one text."""
    table = data.table()
    assert table is not None
    labels = {str(label): label for label in table.frame}
    joined = pd.Series([""] * len(table), dtype="string[pyarrow]")
    for name in names:
        codes, texts = distinct_text(table.frame[labels[name]])
        joined = joined + " " + texts.iloc[codes].reset_index(drop=True)
    return joined.str.strip()


def photo_of(view: RowView, least_side: int | None = None) -> Any:
    """Return the row's photo as a Pillow image in colour, or None if it cannot be read."""
    source = view.shown.source if isinstance(view.shown, ShownImage) else view.file
    if isinstance(source, np.ndarray):
        is_normalised = source.min() < 0 or source.max() > _WHITE
        return array_image(in_unit_range(source) if is_normalised else source).convert("RGB")
    with holding():  # its notices came when it was first read
        return coloured_image(source, least_side=least_side)


def recording_of(view: RowView) -> tuple[Array, int] | None:
    """Return the row's sound and its rate, or None if it cannot be read."""
    sound = view.shown if view.file is None else Sound(view.file)
    assert isinstance(sound, Sound)
    if isinstance(sound.source, np.ndarray):
        return sound.source, sound.rate
    with holding():
        wave = read_wave(sound.source, sound.rate)
    return None if isinstance(wave, str) else (wave, sound.rate)
