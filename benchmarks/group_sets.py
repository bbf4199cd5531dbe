"""Labelled data sets as the vectors in which `explore` measures likeness."""

import io
import zipfile

import numpy as np
import pandas as pd
from common import mnist, table
from PIL import Image
from texts import LABELS, ROWS, text_set

from contextures.data.kinds import as_input
from contextures.encoders.pretrained import input_with_embedders, input_with_vectors
from contextures.exploring.space import Space

#: The sets on which the method and its constants were chosen.
CHOSEN_ON = [*LABELS, "long_bbc", "trashnet", "usps"]
TABLES = ["pendigits", "satimage", "letter", "splice"]
OTHERS = ["mnist", "cifar10", "prose", "reviews", "cora", *TABLES]
REVIEWS = {"ace_inhibitors": 400, "nagtegaal": 250, "opioids": 100, "radjenovic": 50}
N_PHOTOS = 800


def space_of(rows, model="auto"):
    """Embed and prepare the rows as `explore` does."""
    return Space.of(input_with_vectors(input_with_embedders(as_input(rows), model)))


def labelled_vectors(data, name, cache):
    """The vectors and the classes of a set, which are kept in the folder `cache`."""
    path = cache / f"{name}.npz"
    if not path.exists():
        rows, labels = labelled_rows(data, name)
        cache.mkdir(parents=True, exist_ok=True)
        space = space_of(rows)
        np.savez(path, vectors=space.vectors[space.inverse], labels=np.asarray(labels).astype(str))
    kept = np.load(path)
    return kept["vectors"], kept["labels"]


def labelled_rows(data, name):
    if name in LABELS:
        texts, labels = text_set(data, name)
        return pd.DataFrame({"text": texts}), labels
    if name in TABLES:
        return table(data, name, ROWS)
    return READERS[name](data)


def long_bbc(data):
    frame = pd.read_csv(data / "answers" / "long_bbc.csv.gz", keep_default_na=False)
    return frame[["text"]], frame.iloc[:, 1]


def trashnet(data):
    with zipfile.ZipFile(data / "answers" / "photos_trashnet.zip") as archive:
        paths = sorted(path for path in archive.namelist() if path.endswith(".jpg"))
        photos = [Image.open(io.BytesIO(archive.read(path))).convert("RGB") for path in paths]
    return np.stack(photos), [path.partition("/")[0] for path in paths]


def usps(data):
    archive = np.load(data / "images" / "usps.npz")
    return archive["images"], archive["labels"]


def mnist_digits(data):
    pixels, labels = mnist(data)
    return pixels[:ROWS].reshape(-1, 28, 28), labels[:ROWS]


def cifar10(data):
    archive = np.load(data / "images" / "cifar10.npz")
    return archive["images"][:N_PHOTOS], archive["labels"][:N_PHOTOS]


def prose(data):
    """Sentences, by their book."""
    frame = pd.read_csv(data / "text" / "prose.tsv", sep="\t", quoting=3, keep_default_na=False)
    frame = frame.sample(ROWS // 2, random_state=0)
    return frame[["text"]], frame["book"]


def reviews(data):
    """Titles of papers, by the systematic review that screened them, in unequal numbers."""
    titles, labels = [], []
    for name, count in REVIEWS.items():
        frame = pd.read_csv(data / "answers" / f"screening_{name}.csv.gz", keep_default_na=False)
        titles += [text.partition("\n")[0] for text in frame["text"][:count]]
        labels += [name] * count
    return pd.DataFrame({"text": titles}), labels


def cora(data):
    """Papers as bags of words, without their citations."""
    words = np.load(data / "graph" / "cora_features.npz")["features"]
    return words.astype(np.float32), pd.read_csv(data / "graph" / "cora_labels.csv")["label"]


READERS = {
    "long_bbc": long_bbc,
    "trashnet": trashnet,
    "usps": usps,
    "mnist": mnist_digits,
    "cifar10": cifar10,
    "prose": prose,
    "reviews": reviews,
    "cora": cora,
}
