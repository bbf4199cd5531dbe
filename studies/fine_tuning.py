"""A linear probe against an MLP and against fine-tuning, from one network, as the labels grow."""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from contextures.data.pretrained.input import open_embedder
from joblib import Parallel, delayed
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from contextures.core.labels import read_labels
from contextures.core.sample import Sample
from contextures.core.texts import WithWords
from contextures.neural import Neural
from contextures.neural.images import usual_augmentation
from contextures.neural.pretrained.fine_tuning import TunedText, of_text
from contextures.runtime.resources import using

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))
from common import linear_probe, mnist, parser, show, text_table

N_TESTED = 1500


def digits(data):
    """LeNet, after 1,000 steps of SimCLR on 20,000 images."""
    X, y = (each[:20_000] for each in mnist(data))
    X = X.astype(np.float32)
    sample = Sample.of(X[:-N_TESTED], merge=False, image_shape=(28, 28))
    solution = Neural(steps=1000).solve(usual_augmentation((28, 28)), sample)
    return solution.function.inner(X), y, lambda labels: solution.fine_tuned(labels)(X[-N_TESTED:])


def questions(data):
    """MiniLM, of which the last two layers move."""
    frame = text_table(data, "trec_train").drop_duplicates("text").sample(frac=1, random_state=0)
    texts = frame["text"].to_numpy(object)
    embedder = open_embedder("sentence-transformers/all-MiniLM-L6-v2", given_files=False)

    def rows(at):
        return WithWords(np.zeros(0), None, texts[at])

    def tuned(labels):
        return of_text(embedder, rows(labels.rows), labels, 0)(rows(slice(-N_TESTED, None)))

    return TunedText(embedder, {})(rows(slice(None))), frame["label"].to_numpy(), tuned


def study(work, data, sizes, n_draws):
    warnings.simplefilter("ignore")
    found = []
    with using():
        Z, y, tuned = work(data)
        Z_test, y_test = Z[-N_TESTED:], y[-N_TESTED:]
        for size, draw in ((size, draw) for size in sizes for draw in range(n_draws)):
            rows = np.sort(np.random.default_rng(draw).permutation(len(y) - N_TESTED)[:size])
            labels = read_labels(np.where(np.isin(np.arange(len(y)), rows), y, None), True)
            mlp = make_pipeline(StandardScaler(), MLPClassifier(256, alpha=0.1, random_state=0))
            scores = {
                "linear": linear_probe(Z[rows], y[rows], Z_test, y_test),
                "MLP": mlp.fit(Z[rows], y[rows]).score(Z_test, y_test),
                "fine-tuned": np.mean(labels.target.decode(tuned(labels)) == y_test),
            }
            found.append({"data": work.__name__, "labels": size, **scores})
    return pd.DataFrame(found)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--labels", type=int, nargs="+", default=[30, 100, 300, 1000])
    arguments.add_argument("--draws", type=int, default=2)
    given = arguments.parse_args()
    jobs = (delayed(study)(w, given.data, given.labels, given.draws) for w in (digits, questions))
    show(100 * pd.concat(Parallel(-1)(jobs)).groupby(["data", "labels"]).mean())
