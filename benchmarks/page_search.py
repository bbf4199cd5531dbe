"""How long a search among 100,000 rows takes on the labelling page, beside one exact pass.

Each row has a generated text and a vector of 384 numbers. A search is timed from the request to the
reply that lists its rows. The exact pass multiplies the vectors by one, and sorts out the best 60.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from first_row import ask, write_texts

from contextures import DataFile
from contextures.labelling import LabellingPage
from contextures.labelling.group_lists import NOT_YET

ROWS, WIDTH, SHOWN = 100_000, 384, 60
REPEATS = 200


def median_milliseconds(work):
    work(0)  # the first search prepares the others
    seconds = []
    for repeat in range(1, REPEATS + 1):
        start = time.perf_counter()
        work(repeat)
        seconds.append(time.perf_counter() - start)
    return 1000 * np.median(seconds)


def exact_pass(vectors, row):
    scores = vectors @ vectors[row]
    best = np.argpartition(-scores, SHOWN)[:SHOWN]
    return best[np.argsort(-scores[best])]


def wait_until_at_rest(page):
    """The page finds its groups in the background, once the model is ready."""
    page.wait_for_model()
    while ask(page.address + "groups", {"level": None})["note"] == NOT_YET:
        time.sleep(0.2)


def search(page, kind, **question):
    assert ask(page.address + kind, question | {"only_open": True})["rows"]


def main():
    vectors = np.random.default_rng(0).normal(size=(ROWS, WIDTH)).astype(np.float32)
    times = {"one exact pass": median_milliseconds(lambda row: exact_pass(vectors, row))}
    with tempfile.TemporaryDirectory() as folder:
        texts, matrix = Path(folder, "texts.csv"), Path(folder, "vectors.npy")
        write_texts(texts, ROWS)
        np.save(matrix, vectors)
        with LabellingPage(DataFile(matrix, labels=[Path(folder, "a.csv")]), "topic") as page:
            wait_until_at_rest(page)
            times["by likeness"] = median_milliseconds(lambda row: search(page, "like", row=row))
        data = DataFile(texts, labels=[Path(folder, "b.csv")], model=None)
        with LabellingPage(data, "topic") as page:
            wait_until_at_rest(page)
            times["by words"] = median_milliseconds(
                lambda _: search(page, "by-words", query="late refund")
            )
    table = pd.DataFrame({"milliseconds": times})
    print(table.assign(ratio=table.milliseconds / times["one exact pass"]).round(2))


if __name__ == "__main__":
    main()
