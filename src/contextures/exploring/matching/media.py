"""Copies of photos and recordings. Near ones have the same details in the same places."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.fft
from PIL import Image

from contextures.data.input import Input
from contextures.data.signals.summaries import mfcc
from contextures.data.views import RowView
from contextures.exploring.contents import photo_of, recording_of
from contextures.exploring.matching.matches import Matches, nearest_rows, pairs_of
from contextures.exploring.matching.overlay import SIDE, Details
from contextures.exploring.space import Space
from contextures.runtime.progress import stage
from contextures.runtime.resources import blocks, parallel
from contextures.runtime.types import Array

_COMPARED = 4  # of a row's nearest rows in the space, and as many by their outlines
_READ_AT_ONCE = 200
_DECODED_SIDE = 4 * SIDE  # a JPEG that is shrunk further as it is decoded gets jagged
# In the logarithm of power. What is 26 dB below a recording's peak may be lost in hiss.
_HEARD_RANGE = 6.0


@dataclass(frozen=True)
class Medium:
    """How a row becomes a grey square, and how little two squares differ if one is a copy.

    Up to `always_near` they are copies. They may differ by up to `never_near`, as long as that is
    within `share_of_usual` of what the other neighbours differ by.
    """

    square: Callable[[RowView], Array | None]
    always_near: float
    never_near: float
    share_of_usual: float


def _photo_square(view: RowView) -> Array | None:
    photo = photo_of(view, _DECODED_SIDE)
    return None if photo is None else _resized(np.asarray(photo.convert("L")))


def _spectrum_square(view: RowView) -> Array | None:
    """Return the loud parts of a recording's spectrum, without the silence at its ends."""
    recording = recording_of(view)
    if recording is None:
        return None
    spectrum = scipy.fft.idct(mfcc(*recording), n=SIDE, norm="ortho")
    heard = np.maximum(spectrum - spectrum.max() + _HEARD_RANGE, 0)
    loud_frames = np.flatnonzero(heard.any(axis=1))
    return _resized(heard[loud_frames[0] : loud_frames[-1] + 1])


def _resized(values: Array) -> Array:
    return np.asarray(Image.fromarray(values.astype(np.float32)).resize((SIDE, SIDE)))


PHOTOS = Medium(_photo_square, 0.002, 0.1, 0.2)
RECORDINGS = Medium(_spectrum_square, 0.002, 0.05, 0.1)


def match_media(data: Input, space: Space, medium: Medium) -> Matches:
    squares = _squares(data, space.first_rows, medium)
    is_read = ~np.isnan(squares[:, 0, 0])
    # Files that cannot be read all have one vector, though they are no copies.
    same_as = np.where(is_read[space.inverse], space.first_rows[space.inverse], range(len(data)))
    if len(space) < 2:
        return Matches(same_as, np.zeros((0, 2), int))
    details = Details.of(np.nan_to_num(squares, copy=False))
    by_outline = Space.of_vectors(details.outlines(), space.sample.seed)
    distinct = np.arange(len(space))
    others = np.column_stack(
        [
            by_outline.first_rows[by_outline.inverse],
            nearest_rows(by_outline, distinct)[:, :_COMPARED],
            space.neighbours.rows[:, :_COMPARED],
        ]
    )
    differences = details.differences(np.repeat(distinct, others.shape[1]), others.ravel())
    differences = differences.reshape(others.shape)
    usual = np.median(differences[:, 1:], axis=1, keepdims=True)
    limits = np.clip(medium.share_of_usual * usual, medium.always_near, medium.never_near)
    return Matches(same_as, space.first_rows[pairs_of(distinct, others, differences <= limits)])


def _squares(data: Input, rows: Array, medium: Medium) -> Array:
    """Return the rows' squares, with NaN for a file that cannot be read."""
    squares = np.full((len(rows), SIDE, SIDE), np.nan, np.float32)

    def fill(at: slice) -> None:
        for position, view in enumerate(data.views(rows[at]), at.start):
            if (square := medium.square(view)) is not None:
                squares[position] = square
        advance()

    spans = blocks(len(rows), _READ_AT_ONCE)
    with stage("Looking for copies", len(spans)) as advance:
        parallel(fill, spans)
    return squares
