"""Folders of two kinds of file, which are far apart. Each kind has a folder of its own."""

import numpy as np
import soundfile
from PIL import Image

RATE = 8000


def write_photos(folder, n_each, side=16):
    rng = np.random.default_rng(0)
    for kind, tint in {"red": (150, 0, 0), "blue": (0, 0, 150)}.items():
        (folder / kind).mkdir(parents=True)
        for number in range(n_each):
            pixels = rng.integers(0, 100, (side, side, 3)) + tint
            Image.fromarray(pixels.astype(np.uint8)).save(folder / kind / f"{number}.png")


def write_recordings(folder, n_each):
    rng, seconds = np.random.default_rng(0), np.arange(RATE // 4) / RATE
    for kind, pitch in {"low": 300, "high": 2000}.items():
        (folder / kind).mkdir(parents=True)
        for number in range(n_each):
            tone = 0.4 * np.sin(2 * np.pi * pitch * rng.uniform(0.98, 1.02) * seconds)
            noise = rng.normal(0, 0.05, len(tone))
            soundfile.write(folder / kind / f"{number}.wav", tone + noise, RATE)
