"""Boosting in which all classes share each tree, beside trees for each class, on one thread."""

import time

import numpy as np
import pandas as pd
from common import parser, show
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer

from contextures.learning.boosting import boost
from contextures.learning.growing import Boosting, Loss
from contextures.learning.shared_boosting import shared_trees, summed

N_LABELS, N_TESTED, N_COLUMNS, DEPTH = 1500, 2000, 100, 6


def shared(X, y, rng):
    trees = shared_trees(X, y, DEPTH, rng)
    return summed([next(trees) for _ in range(160)])


def for_each_class(X, y, rng):
    """Both have the settings, and the most rounds, that the report's baseline gives them."""
    settings = Boosting(
        eta=0.25, max_depth=DEPTH, subsample=0.8, min_child_weight=0.5, loss=Loss.SOFTMAX
    )
    return boost(X, np.eye(y.max() + 1)[y], 40, settings, rng)


def main():
    texts = pd.read_csv(parser(__doc__).parse_args().data / "text" / "banking77.csv.gz")
    texts = texts.sample(N_LABELS + N_TESTED, random_state=0)
    words = TfidfVectorizer().fit_transform(texts["text"])
    X = TruncatedSVD(N_COLUMNS, random_state=0).fit_transform(words)
    y = pd.factorize(texts["target"])[0]
    rng, rows = np.random.default_rng(0), {}
    for_each_class(X[:N_LABELS], y[:N_LABELS] % 3, rng)  # so that compiling is not timed
    for fit in (shared, for_each_class):
        start = time.process_time()
        model = fit(X[:N_LABELS], y[:N_LABELS], rng)
        seconds = time.process_time() - start
        rows[fit.__name__] = np.mean(model(X[N_LABELS:]).argmax(axis=1) == y[N_LABELS:]), seconds
    show(pd.DataFrame.from_dict(rows, "index", columns=["Accuracy", "Fit, s"]))


if __name__ == "__main__":
    main()
