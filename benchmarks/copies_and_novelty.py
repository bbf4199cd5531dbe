"""Planted copies, odd rows and missing classes, as `explore` and `predict` find them.

python benchmarks/copies_and_novelty.py --data DIR copies odd new predict speed
"""

import io
import tarfile
import tempfile
import time
import wave
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser, show, table
from group_sets import labelled_rows, labelled_vectors
from PIL import Image
from planting import PHOTO_CHANGES, SOUND_CHANGES, TEXT_CHANGES, with_copies
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors

from contextures import ContextEncoder, Sequences
from contextures.contexts import Neighbors
from contextures.data.kinds import as_input
from contextures.encoders.pretrained import input_with_embedders, input_with_vectors
from contextures.exploring.copies import find_copies
from contextures.exploring.groups import Groups, Level, find_groups
from contextures.exploring.novelty import Trend, find_novelty
from contextures.exploring.oddness import find_oddness
from contextures.exploring.space import Space
from contextures.predictors.familiarity import Familiarity
from contextures.predictors.lookout import Lookout
from contextures.runtime.notices import holding
from contextures.runtime.resources import using
from contextures.workflows import explore_file

TEXTS = {"banking77": 2000, "stackoverflow": 2000, "trec": 2000, "sst2": 2000, "prose": 2000}
COPIED_TEXTS = {**TEXTS, "reviews": 800, "long_bbc": 400}
COPIED_PHOTOS = {"trashnet": 1500, "cifar10": 800}
ODD_TABLES = ["abalone", "california_housing", "cpu_act", "magic_telescope", "pendigits"]
WITH_CLASSES = [
    "banking77", "stackoverflow", "trec", "trashnet", "usps", "pendigits", "satimage",
    "long_bbc", "reviews", "prose", "cifar10", "mnist", "letter",
]  # fmt: skip
N_CLASSES = 5


def space_of(rows):
    data = input_with_vectors(input_with_embedders(as_input(rows), "auto"))
    return data, Space.of(data)


def copies(data, cache):
    """A tenth of the rows get a copy. A row that was not planted counts as wrong if it is named."""
    results = {}
    for name, count in COPIED_TEXTS.items():
        texts = list(labelled_rows(data, name)[0]["text"].drop_duplicates()[:count])
        results[name] = planted(texts, TEXT_CHANGES, in_texts)
    for name, count in COPIED_PHOTOS.items():
        photos = [Image.fromarray(photo) for photo in labelled_rows(data, name)[0][:count]]
        results[name] = planted(photos, PHOTO_CHANGES, in_photos)
    results["fsdd"] = planted(recordings(data)[:1500], SOUND_CHANGES, in_recordings)
    show(pd.DataFrame(results).T)


def planted(items, changes, duplicates_in):
    count = len(items)
    items, originals, _ = with_copies(items, changes, count // 10, np.random.default_rng(1))
    duplicate_of = duplicates_in(items)
    is_right = duplicate_of[count:] == originals
    return {"found": is_right.mean(), "right": is_right.sum() / (duplicate_of >= 0).sum()}


def in_texts(texts):
    return find_copies(*space_of(pd.DataFrame({"text": texts}))).duplicate_of


def in_photos(photos):
    """They are read from files, so that each keeps its own size."""
    with tempfile.TemporaryDirectory() as folder:
        for row, photo in enumerate(photos):
            photo.save(Path(folder, f"{row:05}.png"))
        return explore_file(folder).rows["duplicate_of"].fillna(-1).to_numpy(int)


def in_recordings(waves):
    return find_copies(*space_of(Sequences(waves, rate=8000))).duplicate_of


def recordings(data):
    with tarfile.open(data / "audio" / "fsdd.tar.gz") as archive:
        files = [archive.extractfile(each).read() for each in archive if each.name.endswith(".wav")]
    return [samples_of(content) for content in files]


def samples_of(content):
    with wave.open(io.BytesIO(content)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2") / 2**15


def odd(data, cache):
    """The AUC for 20 planted rows: texts of the next set, or rows with a cell times 100."""
    results = {}
    names = list(TEXTS)
    for name, other in zip(names, np.roll(names, -1), strict=True):
        own, strangers = (labelled_rows(data, each)[0] for each in (name, other))
        results[name] = of_first_rows(pd.concat([strangers[:20], own[:2000]]), 20)
    for name in ODD_TABLES:
        frame = table(data, name, 2000)[0].select_dtypes("number").astype(float)
        rng = np.random.default_rng(1)
        for row in range(20):
            frame.iloc[row, rng.choice(np.flatnonzero(frame.iloc[row].fillna(0)))] *= 100
        results[name] = of_first_rows(frame, 20)
    show(pd.DataFrame(results).T)


def of_first_rows(rows, count):
    data, space = space_of(rows)
    vectors = space.vectors[space.inverse]
    scores = {
        "ours": find_oddness(data, space).of_rows,
        "LOF": -LocalOutlierFactor().fit(vectors).negative_outlier_factor_,
        "isolation forest": -IsolationForest(random_state=0).fit(vectors).score_samples(vectors),
    }
    return {key: roc_auc_score(np.arange(len(rows)) < count, each) for key, each in scores.items()}


def halves(data, cache, name):
    """Yield the newer half and its classes, the older half and its classes, and a class."""
    vectors, labels = labelled_vectors(data, name, cache)
    rng = np.random.default_rng(1)
    for chosen in rng.permutation(np.unique(labels))[:N_CLASSES]:
        new, old = np.array_split(rng.permutation(len(labels))[:4000], 2)
        yield vectors[new], labels[new], vectors[old], labels[old], chosen


def new(data, cache):
    """Each class in turn is taken out of the older half."""
    results = []
    for name in WITH_CLASSES:
        for newer, labels, older, old_labels, missing in halves(data, cache, name):
            space = Space.of_vectors(newer)
            groups = find_groups(space)
            lacking = older[old_labels != missing]
            found = find_novelty(space, as_input(lacking), groups)
            same = find_novelty(space, as_input(older), groups)
            distances = NearestNeighbors().fit(lacking).kneighbors(newer)[0].mean(axis=1)
            has_changed = any(
                change.trend != Trend.SAME for each in same.changes for change in each
            )
            results.append(
                {
                    "set": name,
                    "AUC": roc_auc_score(labels == missing, found.of_rows),
                    "AUC of the distance": roc_auc_score(labels == missing, distances),
                    "alarms": found.is_alarming,
                    "false findings": same.is_alarming or same.gone_share > 0 or has_changed,
                }
            )
    show(pd.DataFrame(results).groupby("set", sort=False).mean())


def predict(data, cache):
    """How often a model that holds 1,000 of the older rows warns of a new kind."""
    results = []
    for name in WITH_CLASSES:
        for newer, labels, older, old_labels, chosen in halves(data, cache, name):
            results.append(
                {
                    "set": name,
                    "class missing": warns(newer, older[old_labels != chosen]),
                    "same source": warns(newer, older),
                    "one known class": warns(newer[labels == chosen], older),
                }
            )
    show(pd.DataFrame(results).groupby("set", sort=False).mean())


def warns(rows, training):
    lookout = Lookout(lambda X: X, Familiarity(None, np.inf, None, None, training[:1000]))
    lookout(rows)
    with holding() as notices:
        lookout.warn()
    return bool(notices)


def speed(data, cache, n_rows=1_000_000):
    """Seconds on 50 flat clusters in 32 columns, after the search that all of explore shares."""
    rng = np.random.default_rng(0)
    clusters = rng.integers(50, size=2 * n_rows)
    rows = 2 * rng.normal(size=(50, 32)).astype(np.float32)[clusters]
    rows += rng.normal(size=(len(rows), 8)) @ rng.normal(size=(8, 32)) / 3
    rows += 0.1 * rng.standard_normal(rows.shape, np.float32)
    newer, older = map(as_input, np.split(rows, 2))
    space = Space.of(newer)
    groups = Groups([Level(clusters[:n_rows], [])], 0, True)
    steps = {
        "the shared search": lambda: space.neighbours,
        "copies": lambda: find_copies(newer, space),
        "odd rows": lambda: find_oddness(newer, space),
        "--since, with as many older rows": lambda: find_novelty(space, older, groups),
        "one Neighbors fit": lambda: ContextEncoder(Neighbors()).fit(newer.rows),
    }
    for name, step in steps.items():
        start = time.perf_counter()
        step()
        print(f"{name}: {time.perf_counter() - start:.1f} s", flush=True)


PARTS = {part.__name__: part for part in (copies, odd, new, predict, speed)}

if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("parts", nargs="+", choices=PARTS)
    arguments.add_argument("--cache", type=Path, default=Path("vectors"), help="keeps embeddings")
    options = arguments.parse_args()
    with using(), holding():
        for part in options.parts:
            PARTS[part](options.data, options.cache)
