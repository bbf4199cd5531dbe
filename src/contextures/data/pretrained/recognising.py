"""Recognising prose and photos. Each test reads a sample of a fixed size, spread over the rows."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from contextures.data.cells.patterns import count_matches, replaced
from contextures.data.columns.deciding import holds_free_text
from contextures.data.columns.embedded import path_of
from contextures.data.columns.ngrams import UNSPACED_LETTER, count_words
from contextures.data.columns.table import Table
from contextures.data.images.layout import image_layout
from contextures.data.images.reading import IMAGE_SUFFIXES, coloured_image
from contextures.data.pretrained.languages import ENGLISH_WORDS
from contextures.data.shapes import is_series
from contextures.runtime.notices import holding
from contextures.runtime.types import Array

_SAMPLED_CELLS = 1000
_SEARCHED_CELLS = 20_000  # a column of comments may be mostly empty
_SAMPLED_IMAGES = 24
_READ_CHARACTERS = 1000  # of a text

# The patterns are RE2's, and match pieces that stand between two spaces of their own.
_IN_PUNCTUATION = r" [\pP\pS]*{}[\pP\pS]* "
_WORD = _IN_PUNCTUATION.format(r"\pL[\pL\pM'’-]*[\pL\pM]")
_LOWER_CASE_WORD = _IN_PUNCTUATION.format(r"[\p{Ll}\p{Lo}][\pL\pM'’-]*[\pL\pM]")
_PIECE = r" \S*[\pL\pN]\S* "
_FEWEST_WORDS = 2  # on average, beside any numbers and codes
_LEAST_SHARE_OF_WORDS = 0.5
# Names, addresses and categories are no longer than this, on average.
_MOST_WORDS_IN_A_NAME = 5
_MOST_LOWER_CASE_IN_NAMES = 0.2  # as in "Ludwig van Beethoven"
_LEAST_TITLES_WITH_LITTLE_WORDS = 0.15

_SHARE_OF_PATHS = 0.9
# CIFAR-10 has the smallest photos in use. Grey images of up to 64 pixels are mostly writing.
_LEAST_SIDE_IN_COLOUR = 32
_LEAST_SIDE_IN_GREY = 65
_JUDGED_SIDE = 96
_WHITE = 255
_MOST_CHANNELS = 4
_LEAST_COLOUR = 4  # the mean gap between a pixel's channels, out of 255
# Writing is ink on a plain ground: most of its pixels are this near the darkest or the lightest.
_NEAR_AN_EXTREME = 0.1
_MOST_EXTREME_PIXELS = 0.6


def spread(n_items: int, most: int) -> Array:
    """Draw at most `most` positions, the same each time. Even steps might follow a pattern."""
    return np.sort(np.random.default_rng(0).choice(n_items, min(most, n_items), replace=False))


def sampled_texts(column: pd.Series) -> pd.Series:
    """Return some of a column's filled cells, or none if they are not texts."""
    cells = column.iloc[spread(len(column), _SEARCHED_CELLS)] if column.dtype.kind in "OU" else None
    listed = [] if cells is None else cells.tolist()  # several times faster than iterating
    texts = pd.Series([cell for cell in listed if isinstance(cell, str) and cell], dtype=object)
    return texts.iloc[spread(len(texts), _SAMPLED_CELLS)].reset_index(drop=True).str.strip()


def beginnings(texts: pd.Series) -> pd.Series:
    return texts.str[:_READ_CHARACTERS]


def is_prose(table: Table, label: Any, texts: pd.Series) -> bool:
    """Say whether a column, of which `texts` is a sample, holds sentences or titles.

    Dates, codes, names, addresses and short categories are none, though they may have spaces.
    """
    is_told = table.kinds.get(str(label)) == "text"
    if not is_told and not holds_free_text(str(label), texts, table.conventions):
        return False
    are_repeated = texts.nunique() < len(texts) / 2
    texts = beginnings(texts)
    if are_repeated and not is_told and count_words(texts).mean() <= _MOST_WORDS_IN_A_NAME:
        return False
    if count_matches(texts, UNSPACED_LETTER).sum() > texts.str.len().sum() / 2:
        return True
    spaced = " " + replaced(texts, r"\s+", "  ") + " "
    n_words = count_matches(spaced, _WORD)
    if n_words.sum() < _LEAST_SHARE_OF_WORDS * count_matches(spaced, _PIECE).sum():
        return False
    if is_told:
        return bool(n_words.any())
    return bool(n_words.mean() >= _FEWEST_WORDS) and not _are_names(spaced, n_words)


def _are_names(spaced: pd.Series, n_words: Array) -> bool:
    """Titles have capitals too, but they are longer, or have words such as "of" and "the"."""
    if n_words.mean() > _MOST_WORDS_IN_A_NAME:
        return False
    if count_matches(spaced, _LOWER_CASE_WORD).sum() > _MOST_LOWER_CASE_IN_NAMES * n_words.sum():
        return False
    has_little_word = [not ENGLISH_WORDS.isdisjoint(text.lower().split()) for text in spaced]
    return bool(np.mean(has_little_word) < _LEAST_TITLES_WITH_LITTLE_WORDS)


def name_images(texts: pd.Series) -> bool:
    """Say whether a sample of cells are the names of image files."""
    names = texts.iloc[spread(len(texts), _SAMPLED_IMAGES)]
    are_images = [PurePath(name).suffix.lower() in IMAGE_SUFFIXES for name in names]
    return bool(are_images) and bool(np.mean(are_images) >= _SHARE_OF_PATHS)


def are_paths_to_photos(table: Table, texts: pd.Series) -> bool:
    folder = table.conventions.folder
    return name_images(texts) and are_photos([path_of(text, folder) for text in texts])


def is_array_of_photos(X: Any) -> bool:
    """Floats may be any measurements, so they count only in three channels and from 0 to 255."""
    if not isinstance(X, np.ndarray) or X.dtype.kind not in "iuf" or is_series(X.shape[1:]):
        return False
    layout = image_layout(X.shape[1:])
    if layout is None or not len(X):
        return False
    (channels, *sides), _ = layout
    if min(sides) < _LEAST_SIDE_IN_COLOUR or channels == 2:
        return False
    is_bytes = X.dtype == np.uint8
    are_pixels = is_bytes or (channels == 3 and X.min() >= 0 and X.max() <= _WHITE)
    return bool(are_pixels) and channels <= _MOST_CHANNELS and are_photos(X)


def are_photos(images: Sequence[Any] | Array) -> bool:
    """Say whether most of some files or arrays are photos, and no digits or other small marks."""
    with holding():  # their notices come when they are read in earnest
        opened = (
            coloured_image(images[at], least_side=_JUDGED_SIDE)
            for at in spread(len(images), _SAMPLED_IMAGES)
        )
        verdicts = [_is_photo(image) for image in opened if image is not None]
    return 2 * sum(verdicts) > len(verdicts)


def _is_photo(image: Any) -> bool:
    side = min(image.size)
    image = image.copy()
    image.thumbnail((_JUDGED_SIDE, _JUDGED_SIDE))
    pixels = np.asarray(image, np.float32)
    if np.ptp(pixels, axis=2).mean() >= _LEAST_COLOUR:
        return side >= _LEAST_SIDE_IN_COLOUR
    grey = pixels.mean(axis=2)
    from_extreme = np.minimum(grey - grey.min(), grey.max() - grey)
    share_extreme = (from_extreme <= _NEAR_AN_EXTREME * np.ptp(grey)).mean()
    return side >= _LEAST_SIDE_IN_GREY and bool(share_extreme < _MOST_EXTREME_PIXELS)
