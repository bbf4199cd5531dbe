"""The four sets of labelled text, as the benchmarks read them."""

import numpy as np
import pandas as pd
from common import text_table

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
ROWS = 4000
#: The labels that each set gets. banking77 has 77 classes.
LABELS = {"trec": 100, "sst2": 100, "banking77": 300, "stackoverflow": 100}


def text_set(data, name):
    """The same 4,000 texts for every draw, so that each is embedded once, and their classes."""
    if name in ("trec", "sst2"):
        frame = text_table(data, f"{name}_train").rename(columns={"label": "target"})
    else:
        frame = pd.read_csv(data / "text" / f"{name}.csv.gz", keep_default_na=False)
    frame = frame.sample(ROWS, random_state=0)
    return frame["text"].to_numpy(object), frame["target"].to_numpy(object)


def few_labels(data, name, draw, n_rows=1500, n_labels=100):
    """Some of the texts and their classes, and how many of them, from the first, are labelled."""
    texts, truth = text_set(data, name)
    rows = np.random.default_rng(draw).permutation(ROWS)[:n_rows]
    return texts[rows], truth[rows].astype(str), n_labels
