"""A recording as a file that any browser plays."""

import io
import wave
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from contextures.data.sequences.audio import read_wave
from contextures.data.views import Media, Shown
from contextures.runtime.types import Array

_FILE_RATE = 16_000  # enough for speech and machines, at a third of the size of music's


@dataclass(frozen=True)
class Sound(Shown):
    """A file, or one channel of samples at `rate` a second."""

    source: Array | Path
    rate: int = _FILE_RATE
    form = "sound"

    def media(self, longest_side: int, most_seconds: float) -> Media | None:
        whole = read_wave(self.source, self.rate) if isinstance(self.source, Path) else self.source
        if isinstance(whole, str):  # the reason why it cannot be read
            return None
        samples = whole[: int(most_seconds * self.rate)]
        loudest = float(abs(samples).max()) or 1.0
        with wave.open(content := io.BytesIO(), "wb") as file:
            file.setnchannels(1)
            file.setsampwidth(2)
            file.setframerate(self.rate)
            file.writeframes((samples / loudest * np.iinfo(np.int16).max).astype("<i2").tobytes())
        return Media("audio/wav", content.getvalue())
