"""Our boosted trees beside XGBoost's, with the same settings, on one thread."""

import time

import numpy as np
import pandas as pd
import scipy.sparse as sp
import xgboost
from common import geometric_mean, mnist, parser, show, standardised, table, text_table
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import log_loss, mean_squared_error

from contextures.learning.binning import most_bins
from contextures.learning.boosting import boost
from contextures.learning.growing import Boosting
from contextures.targets import Loss

OBJECTIVES = {
    Loss.SQUARE: "reg:squarederror",
    Loss.LOGISTIC: "binary:logistic",
    Loss.SOFTMAX: "multi:softprob",
}
TABLES = {
    "adult": Loss.LOGISTIC,
    "pendigits": Loss.SOFTMAX,
    "california_housing": Loss.SQUARE,
    "kin8nm": Loss.SQUARE,
}
IMAGES = 4000


def problems(data):
    for name, loss in TABLES.items():
        frame, y = table(data, name)
        yield name, standardised(frame), y, loss
    images, digits = mnist(data)
    yield "MNIST", images[:IMAGES].astype(np.float32), digits[:IMAGES], Loss.SOFTMAX
    texts = text_table(data, "sst2_train")
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2).fit_transform(texts["text"])
    yield "SST-2, sparse TF-IDF", sp.csr_array(words), texts["label"].to_numpy(), Loss.LOGISTIC


def cpu_timed(work, *arguments):
    start = time.process_time()
    result = work(*arguments)
    return result, time.process_time() - start


def ours(X, y, rounds, settings, seed):
    Y = np.eye(y.max() + 1)[y] if settings.loss == Loss.SOFTMAX else y[:, None]
    return boost(X, Y, rounds, settings, np.random.default_rng(seed))


def theirs(X, y, rounds, settings, seed):
    options = settings._asdict() | {"nthread": 1, "seed": seed, "max_bin": most_bins(len(y))}
    options["objective"] = OBJECTIVES[options.pop("loss")]
    if settings.loss != Loss.LOGISTIC:
        del options["base_score"]
    if settings.loss == Loss.SOFTMAX:
        options["num_class"] = y.max() + 1
    booster = xgboost.train(options, xgboost.DMatrix(X, y, nthread=1), rounds)
    return lambda rows: booster.inplace_predict(sp.csr_matrix(rows) if sp.issparse(rows) else rows)


def measure(fit, X, y, loss, seed):
    """The error on a quarter of the rows, and the seconds to fit the rest and to predict all."""
    settings = Boosting(eta=0.1, max_depth=6, subsample=0.8, colsample_bylevel=0.5, loss=loss)
    rounds = 200
    if loss == Loss.SOFTMAX:
        settings, rounds = settings._replace(eta=0.25), 40
    test, train = np.split(np.random.default_rng(seed).permutation(len(y)), [len(y) // 4])
    fit(X[train], y[train], 1, settings, seed)(X[test])  # so that compiling is not timed
    model, to_fit = cpu_timed(fit, X[train], y[train], rounds, settings, seed)
    predicted, to_predict = cpu_timed(model, X)
    error = mean_squared_error if loss == Loss.SQUARE else log_loss
    return error(y[test], predicted[test]), to_fit, to_predict


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--draws", type=int, default=3)
    asked = arguments.parse_args()
    rows = {}
    for name, X, y, loss in problems(asked.data):
        y = (y - y.mean()) / y.std() if loss == Loss.SQUARE else pd.factorize(y)[0]
        draws = [
            [measure(fit, X, y, loss, seed) for fit in (ours, theirs)]
            for seed in range(asked.draws)
        ]
        own, peer = np.mean(draws, axis=0)
        rows[f"{name}, {X.shape[0]:,} × {X.shape[1]:,}"] = np.ravel([own, own / peer], "F")
    columns = ["Error", "Error ratio", "Fit, s", "Fit ratio", "Predict, s", "Predict ratio"]
    frame = pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("Data")
    frame.loc["Geometric mean"] = frame.apply(geometric_mean)
    show(frame, 4)


if __name__ == "__main__":
    main()
