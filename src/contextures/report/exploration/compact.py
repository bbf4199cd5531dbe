"""A row in as few bytes as will do, since one page holds thousands."""

import io
import wave
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image, features

from contextures.data.kinds import shown_of
from contextures.data.signals.showing import Curves
from contextures.data.views import Media, RowView
from contextures.runtime.types import Array


@dataclass(frozen=True)
class Detail:
    """The most `characters` of a row's long cells, pixels on a picture's `side`, and `seconds`."""

    characters: int
    side: int
    seconds: float


#: From the finest to the roughest that still tells what a row is.
DETAILS = (Detail(8000, 224, 15), Detail(3000, 160, 8), Detail(1200, 128, 5), Detail(500, 96, 3))
CUT_MARK = " […]"
_SHORT_CELL = 40  # characters; numbers, dates and names are never cut
_PHOTO_QUALITY = 60
_BARS = 32  # of a sound's outline


def compact_row(view: RowView, detail: Detail) -> dict[str, Any]:
    """Return the row's `cells`, any `media` as an address, and a sound's `loudness` as digits."""
    row: dict[str, Any] = {"cells": _cut(list(view.cells.values()), detail.characters)}
    shown = shown_of(view)
    if isinstance(shown, Curves):
        shown = Curves(shown.series[:: 1 + len(shown.series) // (2 * detail.side)])
    media = shown and shown.media(detail.side, detail.seconds)
    if media and media.is_sound:
        samples, rate = _samples(media)
        row["loudness"] = _loudness(samples)
        media = _as_mp3(samples, rate) or media
    elif media and media.mime != "image/svg+xml":
        media = min(media, _as_webp(media) or media, key=lambda each: len(each.content))
    if media:
        row["media"] = media.data_url()
    return row


def _cut(cells: list[str], characters: int) -> list[str]:
    n_long = sum(len(cell) > _SHORT_CELL for cell in cells)
    most = max(_SHORT_CELL, characters // max(n_long, 1))
    return [cell if len(cell) <= most else cell[:most] + CUT_MARK for cell in cells]


def _as_webp(picture: Media) -> Media | None:
    """A photo takes about half the bytes. One of few pixels keeps them exactly."""
    if not features.check("webp"):
        return None
    image = Image.open(io.BytesIO(picture.content))
    is_tiny = max(image.size) < DETAILS[-1].side // 3
    image.save(content := io.BytesIO(), "webp", quality=_PHOTO_QUALITY, lossless=is_tiny)
    return Media("image/webp", content.getvalue())


def _samples(sound: Media) -> tuple[Array, int]:
    with wave.open(io.BytesIO(sound.content)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2"), file.getframerate()


def _loudness(samples: Array) -> str:
    parts = np.array_split(np.abs(samples.astype(float)), _BARS)
    peaks = np.array([part.max(initial=0) for part in parts])
    return "".join(str(round(9 * peak / max(peaks.max(), 1))) for peak in peaks)


def _as_mp3(samples: Array, rate: int) -> Media | None:
    """Return None where soundfile cannot write MP3, or at a rate that MP3 lacks."""
    try:
        import soundfile

        soundfile.write(content := io.BytesIO(), samples, rate, format="MP3")
    except (ImportError, OSError, RuntimeError, ValueError):
        return None
    return Media("audio/mpeg", content.getvalue())
