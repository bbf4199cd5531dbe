"""`embed` as a whole process with an empty cache, beside the models' own libraries.

Run it on an idle machine. The models are downloaded beforehand.
"""

import os
import subprocess
import sys
import tempfile
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import command, linear_probe, parser, show, timed
from texts import text_set

from contextures.pretrained.catalogue import ENGLISH, PHOTOS

TEXTS, N_PHOTOS, LABELS, DRAWS = 3000, 1000, 300, 10

OF_TEXTS = f"""
import sys, numpy, pandas
from sentence_transformers import SentenceTransformer
texts = pandas.read_csv(sys.argv[1], keep_default_na=False)["text"].tolist()
numpy.save(sys.argv[2], SentenceTransformer({ENGLISH.name!r}).encode(texts))
"""
OF_PHOTOS = f"""
import sys, pathlib, numpy, torch, transformers
from PIL import Image
files = sorted(pathlib.Path(sys.argv[1]).iterdir())
processor = transformers.AutoImageProcessor.from_pretrained({PHOTOS.name!r})
model = transformers.AutoModel.from_pretrained({PHOTOS.name!r})
parts = []
with torch.inference_mode():
    for start in range(0, len(files), 16):
        images = [Image.open(file).convert("RGB") for file in files[start : start + 16]]
        parts.append(model(**processor(images, return_tensors="pt")).pooler_output)
numpy.save(sys.argv[2], torch.cat(parts).numpy())
"""


def of_texts(data, folder, name):
    texts, truth = (each[:TEXTS] for each in text_set(data, name))
    pd.DataFrame({"text": texts}).to_csv(folder / "texts.csv", index=False)
    return folder / "texts.csv", truth.astype(str), OF_TEXTS


def of_photos(data, folder):
    (folder / "photos").mkdir()
    with zipfile.ZipFile(data / "answers" / "photos_trashnet.zip") as archive:
        names = [name for name in archive.namelist() if name.endswith(".jpg")]
        names = np.random.default_rng(0).permutation(names)[:N_PHOTOS]
        for number, name in enumerate(names):
            (folder / "photos" / f"{number:04}.jpg").write_bytes(archive.read(name))
    return folder / "photos", np.array([Path(name).parent.name for name in names]), OF_PHOTOS


def probe_error(vectors, truth):
    orders = (np.random.default_rng(seed).permutation(len(truth)) for seed in range(DRAWS))
    splits = (np.split(order, [LABELS]) for order in orders)
    scores = [
        linear_probe(vectors[known], truth[known], vectors[rest], truth[rest], strengths=[0.3])
        for known, rest in splits
    ]
    return 1 - np.mean(scores)


def measure(source, truth, program, folder):
    os.environ["CONTEXTURES_CACHE"] = str(folder / "cache")
    ours_seconds = timed(partial(command, "embed", source, "-o", folder / "ours.npy"))
    line = [sys.executable, "-c", program, source, folder / "theirs.npy"]
    their_seconds = timed(partial(subprocess.run, line, check=True, capture_output=True))
    ours, theirs = (np.load(folder / name) for name in ("ours.npy", "theirs.npy"))
    theirs /= np.linalg.norm(theirs, axis=1, keepdims=True)
    return {
        "seconds": ours_seconds,
        "theirs": their_seconds,
        "times as fast": their_seconds / ours_seconds,
        "mean cosine": float((ours * theirs).sum(axis=1).mean()),
        "probe error over theirs": probe_error(ours, truth) / probe_error(theirs, truth),
    }


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", default=["trec", "sst2", "stackoverflow", "photos"])
    options = arguments.parse_args()
    ENGLISH.fetch()
    PHOTOS.fetch()
    found = {}
    for name in options.sets:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            make = of_photos if name == "photos" else partial(of_texts, name=name)
            found[name] = measure(*make(options.data, folder), folder)
    show(pd.DataFrame(found).T.rename_axis("set"))


if __name__ == "__main__":
    main()
