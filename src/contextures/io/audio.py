"""Reading a folder of recordings as mono sound at one rate."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from contextures.io.folders import file_chunks
from contextures.prepare.resampling import resampled
from contextures.prepare.sequences import Sequences
from contextures.prepare.summaries import WINDOW_SECONDS
from contextures.runtime.errors import import_extra
from contextures.runtime.resources import reserve
from contextures.runtime.types import Array

# The last two cannot be read, but their files are at least named.
AUDIO_SUFFIXES = (".wav", ".flac", ".ogg", ".mp3", ".aif", ".aiff", ".m4a", ".aac")
# A folder's recordings are resampled to one rate in this range, in Hz.
_LOWEST_RATE = 1000
_HIGHEST_RATE = 16_000
# A long file is resampled in blocks, so that it is never held whole at its own rate.
_BLOCK_SECONDS = 60
# A sample takes four bytes as float32, and the fifth is a margin.
_BYTES_PER_SAMPLE = 5


def read_wave(file: Path, rate: int) -> Array | str:
    """Return the file's sound in mono at `rate`, or the reason why it cannot be used."""
    soundfile = import_extra("soundfile", "neural")
    try:
        with soundfile.SoundFile(file) as sound:
            own = sound.samplerate
            parts = [np.zeros(0, np.float32)]
            for second in range(0, math.ceil(sound.frames / own), _BLOCK_SECONDS):
                lead = min(second, 1)  # a second more on each side hides the filter's edges
                sound.seek((second - lead) * own)
                block = sound.read((lead + _BLOCK_SECONDS + 1) * own, "float32", always_2d=True)
                wave = resampled(block.mean(axis=1), own, rate)
                parts.append(wave[lead * rate : (lead + _BLOCK_SECONDS) * rate])
    except soundfile.SoundFileError:
        return "cannot be read"
    wave = np.concatenate(parts)
    if len(wave) < WINDOW_SECONDS * rate:
        return f"are shorter than {1000 * WINDOW_SECONDS:.0f} ms"
    return wave if np.isfinite(wave).all() else "hold values that are not finite"


def recording_chunks(
    folder: Path, files: list[Path], rate: int, most: int = 2048
) -> Iterator[Sequences]:
    for waves, names in file_chunks(folder, files, lambda file: read_wave(file, rate), most):
        yield Sequences(waves, rate, names=names)


def read_recordings(folder: Path, files: list[Path]) -> Sequences:
    """Read the files at the highest rate that nine in ten of them reach, and at most 16 kHz.

    A higher one would let a network tell the files apart by the band that some of them lack.
    """
    headers = list(filter(None, map(_header, files)))
    rates = sorted(header.samplerate for header in headers)
    rate = _HIGHEST_RATE
    if rates:
        reached_by_most = rates[len(rates) // 10]
        rate = max(_LOWEST_RATE, min(reached_by_most, _HIGHEST_RATE))
    seconds = sum(header.duration for header in headers)
    size = _BYTES_PER_SAMPLE * rate * seconds
    reserve(size, f"Reading {seconds / 3600:,.1f} hours of sound", "use fewer files")
    chunks = list(recording_chunks(folder, files, rate))
    names = [name for chunk in chunks for name in chunk.names or ()]
    return Sequences([wave for chunk in chunks for wave in chunk.data], rate, names=names)


def _header(file: Path) -> Any:
    soundfile = import_extra("soundfile", "neural")
    try:
        return soundfile.info(file)
    except soundfile.SoundFileError:
        return None
