"""A row's picture, sound or series as the bytes of a file that any browser shows."""

import base64
import io
import wave
from dataclasses import dataclass

import numpy as np
from PIL import Image

from contextures.data.images.reading import array_image, eight_bit, opened_image
from contextures.data.sequences.audio import AUDIO_SUFFIXES, read_wave
from contextures.data.views import RowView, Sound
from contextures.runtime.types import Array

_FILE_RATE = 16_000  # enough for speech and machines, at a third of the size of music's
_MOST_POINTS = 600  # of a curve; a screen shows no more
_MOST_CHANNELS = 8
_COLOURS = ("#1f5fa8", "#b4541a", "#1d7f4c", "#7a4fa3", "#6b7280", "#c0392b", "#0e8a8a", "#8a6d00")
_CURVE_WIDTH = 600
_CURVE_HEIGHT = 200


@dataclass(frozen=True)
class Media:
    mime: str
    content: bytes

    @property
    def is_sound(self) -> bool:
        return self.mime.startswith("audio/")

    def data_url(self) -> str:
        return f"data:{self.mime};base64,{base64.b64encode(self.content).decode()}"


def media_of(view: RowView, longest_side: int, most_seconds: float) -> Media | None:
    """Return the row's media within those limits, or None if it has none that can be read."""
    if view.image is not None:
        return _picture(array_image(_in_unit_range(view.image)), longest_side)
    if view.sound is not None:
        return _recording(view.sound, most_seconds)
    if view.series is not None:
        return _curves(view.series)
    if view.file is None:
        return None
    if view.file.suffix.lower() in AUDIO_SUFFIXES:
        samples = read_wave(view.file, _FILE_RATE)
        is_read = isinstance(samples, np.ndarray)
        return _recording(Sound(np.asarray(samples), _FILE_RATE), most_seconds) if is_read else None
    image = opened_image(view.file)
    return None if image is None else _picture(eight_bit(image), longest_side)


def _in_unit_range(values: Array) -> Array:
    """Stretch the values from 0 to 1, since an array may be in any units."""
    values = np.nan_to_num(values.astype(np.float64))
    return (values - values.min()) / (np.ptp(values) or 1.0)


def _picture(image: Image.Image, longest_side: int) -> Media:
    """A small picture keeps its exact pixels, and a photograph is compressed."""
    image = image.convert("RGB")
    is_small = max(image.size) <= longest_side
    image.thumbnail((longest_side, longest_side))
    kind = "png" if is_small else "jpeg"
    image.save(content := io.BytesIO(), kind)
    return Media(f"image/{kind}", content.getvalue())


def _recording(sound: Sound, most_seconds: float) -> Media:
    samples = sound.samples[: int(most_seconds * sound.rate)]
    loudest = float(abs(samples).max()) or 1.0
    with wave.open(content := io.BytesIO(), "wb") as file:
        file.setnchannels(1)
        file.setsampwidth(2)
        file.setframerate(sound.rate)
        file.writeframes((samples / loudest * np.iinfo(np.int16).max).astype("<i2").tobytes())
    return Media("audio/wav", content.getvalue())


def _curves(series: Array) -> Media:
    shown = series[:: 1 + len(series) // _MOST_POINTS, :_MOST_CHANNELS]
    across = np.linspace(0, _CURVE_WIDTH, len(shown))
    lines = []
    for heights, colour in zip(_in_unit_range(shown).T, _COLOURS, strict=False):
        down = _CURVE_HEIGHT * (1 - heights)
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(across, down, strict=True))
        lines.append(f'<polyline points="{points}" stroke="{colour}"/>')
    frame = f'viewBox="-2 -2 {_CURVE_WIDTH + 4} {_CURVE_HEIGHT + 4}" fill="none" stroke-width="2"'
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>{"".join(lines)}</svg>'
    return Media("image/svg+xml", svg.encode())
