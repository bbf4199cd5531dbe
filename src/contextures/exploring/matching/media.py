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
_FURTHEST = 2  # of each of those lists, which show how much rows that are no copies differ
_READ_AT_ONCE = 200
_DECODED_SIDE = 4 * SIDE  # a JPEG that is shrunk further as it is decoded gets jagged
# A tint is how far red, green or blue lies from a pixel's grey, as a share of the brightest value.
_N_TINTS = 6  # the least and the most of each
_TINTED_SIDE = 8
_LEAST_TINT = 0.01
_TINT_SLACK = 0.05  # compression may change a tint by this, and by half of the strongest one
# In the logarithm of power. What is 26 dB below a recording's peak may be lost in hiss.
_HEARD_RANGE = 6.0


@dataclass(frozen=True, eq=False)
class GreySquare:
    """A row as a grey `square`, and the `tints` that its colours reach, if it has any."""

    square: Array
    tints: Array | None = None


@dataclass(frozen=True)
class Medium:
    """How a row becomes a picture, and how little two pictures differ if one is a copy.

    Up to `always_near` they are copies. They may differ by up to `never_near`, as long as that is
    within `share_of_usual` of what the other neighbours differ by. A second shot of a scene has
    moved, so its edges drift further than `most_drift`.
    """

    picture: Callable[[RowView], GreySquare | None]
    always_near: float
    never_near: float
    share_of_usual: float
    most_drift: float = np.inf


def _of_photo(view: RowView) -> GreySquare | None:
    photo = photo_of(view, _DECODED_SIDE)
    if photo is None:
        return None
    square = _resized(np.asarray(photo.convert("L")))
    pixels = np.asarray(photo.resize((_TINTED_SIDE, _TINTED_SIDE)), np.float32).reshape(-1, 3)
    tints = (pixels - pixels.mean(axis=1, keepdims=True)) / (pixels.max() + 1)
    is_grey = abs(tints).max() < _LEAST_TINT
    return GreySquare(square, None if is_grey else np.append(tints.min(axis=0), tints.max(axis=0)))


def _of_recording(view: RowView) -> GreySquare | None:
    """Picture the loud parts of a recording's spectrum, without the silence at its ends."""
    recording = recording_of(view)
    if recording is None:
        return None
    spectrum = scipy.fft.idct(mfcc(*recording), n=SIDE, norm="ortho")
    heard = np.maximum(spectrum - spectrum.max() + _HEARD_RANGE, 0)
    loud_frames = np.flatnonzero(heard.any(axis=1))
    return GreySquare(_resized(heard[loud_frames[0] : loud_frames[-1] + 1]))


def _resized(values: Array) -> Array:
    return np.asarray(Image.fromarray(values.astype(np.float32)).resize((SIDE, SIDE)))


PHOTOS = Medium(_of_photo, always_near=0.002, never_near=0.06, share_of_usual=0.15, most_drift=0.02)
RECORDINGS = Medium(_of_recording, always_near=0.002, never_near=0.05, share_of_usual=0.08)


def match_media(data: Input, space: Space, medium: Medium) -> Matches:
    squares, tints = _pictures(data, space.first_rows, medium)
    is_read = ~np.isnan(squares[:, 0, 0])
    # Files that cannot be read all have one vector, though they are no copies.
    same_as = np.where(is_read[space.inverse], space.first_rows[space.inverse], range(len(data)))
    pairs = _alike_in_details(Details.of(np.nan_to_num(squares, copy=False)), space, medium)
    # The same thing in another colour is no copy. A grey picture has NaN, so it may be one.
    changes = abs(tints[pairs[:, 0]] - tints[pairs[:, 1]]).max(axis=1)
    is_recoloured = changes > _TINT_SLACK + abs(tints[pairs]).max(axis=(1, 2)) / 2
    return Matches(same_as, space.first_rows[pairs[~is_recoloured]])


def _alike_in_details(details: Details, space: Space, medium: Medium) -> Array:
    """Return pairs of distinct rows."""
    if len(space) < 2:
        return np.zeros((0, 2), int)
    rows = np.arange(len(space))
    by_outline = Space.of_vectors(details.outlines(), space.sample.seed)
    same_outline = by_outline.first_rows[by_outline.inverse]
    rankings = [nearest_rows(by_outline, rows), space.neighbours.rows]
    nearest = np.hstack([each[:, :_COMPARED] for each in rankings])
    furthest = np.hstack([each[:, -_FURTHEST:] for each in rankings])

    differences = details.differences(rows, nearest, medium.most_drift)
    in_doubt = rows[differences.min(axis=1) <= medium.never_near]
    usual = np.zeros(len(rows))
    usual[in_doubt] = np.median(details.differences(in_doubt, furthest[in_doubt]), axis=1)
    limits = (medium.share_of_usual * usual).clip(medium.always_near, medium.never_near)
    pairs = pairs_of(rows, nearest, differences <= limits[:, None])
    is_repeated = (same_outline != rows) & details.fine.any(axis=(1, 2))
    return np.vstack([pairs, np.column_stack([rows, same_outline])[is_repeated]])


def _pictures(data: Input, rows: Array, medium: Medium) -> tuple[Array, Array]:
    """Return the rows' squares and their tints, with NaN for what a row lacks."""
    squares = np.full((len(rows), SIDE, SIDE), np.nan, np.float32)
    tints = np.full((len(rows), _N_TINTS), np.nan)

    def fill(at: slice) -> None:
        for position, view in enumerate(data.views(rows[at]), at.start):
            if picture := medium.picture(view):
                squares[position] = picture.square
                tints[position] = np.nan if picture.tints is None else picture.tints
        advance()

    spans = blocks(len(rows), _READ_AT_ONCE)
    with stage("Looking for copies", len(spans)) as advance:
        parallel(fill, spans)
    return squares, tints
