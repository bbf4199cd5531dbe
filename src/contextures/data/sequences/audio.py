"""Reading a folder of recordings as mono sound at one rate."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from contextures.data.files.folders import file_chunks
from contextures.data.sequences.sequences import Sequences
from contextures.data.signals.resampling import resampled
from contextures.data.signals.summaries import WINDOW_SECONDS
from contextures.runtime.notices import Code, notify_count
from contextures.runtime.resources import reserve
from contextures.runtime.types import Array

# The last four cannot be read, but their files are at least named.
AUDIO_SUFFIXES = (
    ".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".aifc", ".au", ".caf",
    ".w64", ".sph", ".m4a", ".aac", ".wma", ".amr",
)  # fmt: skip
# A folder's recordings are resampled to one rate in this range, in Hz.
_LOWEST_RATE = 1000
_HIGHEST_RATE = 16_000
# A long file is resampled in blocks, so that it is never held whole at its own rate.
_BLOCK_SECONDS = 60
# A sample takes four bytes as float32, and the fifth is a margin.
_BYTES_PER_SAMPLE = 5
# libsndfile gives this for a stream whose header states no length.
_UNKNOWN_LENGTH = 2**63 - 1
# An MP3 of which a smaller share of the bytes was decoded has been cut short.
_WHOLE_SHARE = 0.9


def read_wave(file: Path, rate: int) -> Array | str:
    """Return the file's sound in mono at `rate`, or the reason why it cannot be used."""
    import soundfile  # it loads a library of the system's, which only sound needs

    try:
        # Python opens the file, since its name may hold bytes that soundfile cannot encode.
        with file.open("rb", buffering=0) as raw, soundfile.SoundFile(raw) as sound:
            if sound.frames == _UNKNOWN_LENGTH:
                return "do not state their length"
            wave = _mono(sound, rate)
            if sound.format == "MP3" and raw.tell() < _WHOLE_SHARE * file.stat().st_size:
                notify_count(
                    Code.PART_OF_FILE,
                    "Recordings whose header does not state their length",
                    1,
                    "were read only in part. Encode them again.",
                    quoting=f"Only the first {len(wave) / rate:.1f} seconds of {file.name!r} were "
                    "read.",
                )
    except (soundfile.SoundFileError, OSError):
        return "cannot be read"
    if len(wave) < WINDOW_SECONDS * rate:
        return f"are shorter than {1000 * WINDOW_SECONDS:.0f} ms"
    return wave if np.isfinite(wave).all() else "hold values that are not finite"


def _mono(sound: Any, rate: int) -> Array:
    own = sound.samplerate
    parts = [np.zeros(0, np.float32)]
    for second in range(0, math.ceil(sound.frames / own), _BLOCK_SECONDS):
        lead = min(second, 1)  # a second more on each side hides the filter's edges
        sound.seek((second - lead) * own)
        block = sound.read((lead + _BLOCK_SECONDS + 1) * own, "float32", always_2d=True)
        wave = resampled(block.mean(axis=1), own, rate)
        parts.append(wave[lead * rate : (lead + _BLOCK_SECONDS) * rate])
    return np.concatenate(parts)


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
    rates = sorted(own_rate for own_rate, _ in headers)
    rate = _HIGHEST_RATE
    if rates:
        reached_by_most = rates[len(rates) // 10]
        rate = max(_LOWEST_RATE, min(reached_by_most, _HIGHEST_RATE))
    seconds = sum(duration for _, duration in headers)
    size = _BYTES_PER_SAMPLE * rate * seconds
    reserve(size, f"Reading {seconds / 3600:,.1f} hours of sound", "use fewer files")
    chunks = list(recording_chunks(folder, files, rate))
    names = [name for chunk in chunks for name in chunk.names or ()]
    return Sequences([wave for chunk in chunks for wave in chunk.data], rate, names=names)


def _header(file: Path) -> tuple[int, float] | None:
    """Return the file's rate and its seconds, if it states them."""
    import soundfile

    try:
        with file.open("rb", buffering=0) as raw, soundfile.SoundFile(raw) as sound:
            is_known = sound.frames != _UNKNOWN_LENGTH
            return (sound.samplerate, sound.frames / sound.samplerate) if is_known else None
    except (soundfile.SoundFileError, OSError):
        return None
