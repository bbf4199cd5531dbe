"""What the default embedding is worth to a target that it never saw.

Ridge regression is given 200 labels, on the embedding and on the prepared input, and is scored on
the other rows of at most 4,000. It chooses its penalty by leaving one row out.
"""

import warnings

import numpy as np
import pandas as pd
from common import REGRESSION, error, geometric_mean, parser, show, table, table_names
from joblib import Parallel, delayed
from sklearn.linear_model import RidgeClassifierCV, RidgeCV
from texts import LABELS, MINILM, ROWS, text_set

from contextures import evaluate
from contextures.neural import Pretrained
from contextures.runtime.types import dense

N_LABELS = 200
PENALTIES = np.logspace(-4, 3, 15)  # for columns whose variances sum to 1


def rows_and_target(data, name):
    if name in LABELS:
        texts, y = text_set(data, name)
        return Pretrained(MINILM).transform(list(texts)), y.astype(str)
    if name == "usps":
        archive = np.load(data / "images" / "usps.npz")
        return archive["images"][:ROWS].reshape(ROWS, -1), archive["labels"][:ROWS]
    return table(data, name, ROWS)


def ridge_error(name, X, y, seed):
    known, rest = np.split(np.random.default_rng(seed).permutation(len(y)), [N_LABELS])
    X = X / np.sqrt(X.var(axis=0).sum())
    ridge = (RidgeCV if name in REGRESSION else RidgeClassifierCV)(alphas=PENALTIES)
    return error(name, y[rest], ridge.fit(X[known], y[known]).predict(X[rest]))


def run(data, name, seeds):
    warnings.simplefilter("ignore")
    X, y = rows_and_target(data, name)
    encoder = evaluate(None, X).model
    versions = {"input": dense(encoder.preparation_(X)), "embedding": encoder.transform(X)}
    errors = {
        key: np.mean([ridge_error(name, np.asarray(rows, float), y, seed) for seed in seeds])
        for key, rows in versions.items()
    }
    return {"set": name, "components": encoder.n_components_, **errors}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3, 4])
    given = arguments.parse_args()
    names = [*table_names(given.data), "usps", *LABELS]
    found = Parallel(-1)(delayed(run)(given.data, name, given.seeds) for name in names)
    errors = pd.DataFrame(found).set_index("set")
    ratios = errors["embedding"] / errors["input"]
    show(errors.assign(ratio=ratios))
    print(f"Geometric mean {geometric_mean(ratios):.3f}; worst {ratios.max():.3f}")


if __name__ == "__main__":
    main()
